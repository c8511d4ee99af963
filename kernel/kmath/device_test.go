package kmath_test

import (
	"math"
	"strings"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/kernel/kmath"
)

//go:generate go run github.com/sluice/sluice/cmd/sluice gen

// The compiler's own tests run the rest of the package on every device. These are the functions
// that take or give integers, or that have several results, and the inverse error functions.

// Each of the results is the bits of a float, or an integer.
type results [10]uint64

func bitsOf[T float32 | float64](x T) uint64 { return math.Float64bits(float64(x)) }

func apply[T float32 | float64](x T, n int) results {
	frac, exp := kmath.Frexp(x)
	integer, fractional := kmath.Modf(x)
	lgamma, sign := kmath.Lgamma(x)
	return results{
		bitsOf(frac), uint64(exp), bitsOf(integer), bitsOf(fractional), bitsOf(kmath.Ldexp(x, n)), uint64(kmath.Ilogb(x)),
		bitsOf(lgamma), uint64(sign), bitsOf(kmath.Erfinv(x)), bitsOf(kmath.Erfcinv(x)),
	}
}

//sluice:kernel
func bothWidths(i kernel.Index, x32 kernel.In[float32], x64 kernel.In[float64], n kernel.In[int], out32, out64 kernel.Overwrite[results]) {
	out32[i], out64[i] = apply(x32[i], n[i]), apply(x64[i], n[i])
}

// arguments returns the special numbers, and then others up to n in all.
func arguments[T kmath.Float](n int) []T {
	xs, r := specials[T](), seeded()
	for len(xs) < n {
		xs = append(xs, drawNear[T](r, 0.002, 1, 2, 8, 20))
	}
	return xs
}

func load[T any](t *testing.T, b *buffer.Buffer[T]) []T {
	t.Helper()
	values, err := b.Load(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return values
}

func TestEveryDeviceGivesTheBitsOfPlainGo(t *testing.T) {
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		sluicetest.Computes(t, d)
		n, r := 4001, seeded()
		if sluicetest.IsFake(d) {
			n = 96
		}
		x32, x64, exps := arguments[float32](n), arguments[float64](n), make([]int, n)
		for i := range exps {
			exps[i] = int(drawScaled(r, 0, []int{12, 12, 12, 63}[i%4]))
		}
		g := sluicetest.Graph(t)
		out32, out64 := buffer.New[results](g, n), buffer.New[results](g, n)
		sluicetest.Submit(t, sluicetest.Queue(t, g, d), BothWidths(n, buffer.From(g, x32), buffer.From(g, x64), buffer.From(g, exps), out32, out64))
		got32, got64 := load(t, out32), load(t, out64)
		for i := range n {
			if want := apply(x32[i], exps[i]); got32[i] != want {
				t.Fatalf("for the float32 %v and %d got %x, want %x", x32[i], exps[i], got32[i], want)
			}
			if want := apply(x64[i], exps[i]); got64[i] != want {
				t.Fatalf("for the float64 %v and %d got %x, want %x", x64[i], exps[i], got64[i], want)
			}
		}
	})
}

//sluice:kernel
func standard64(x float64, out kernel.Overwrite[[10]float64]) {
	frac, exp := math.Frexp(x)
	integer, fractional := math.Modf(x)
	lgamma, sign := math.Lgamma(x)
	out[0] = [10]float64{
		frac, float64(exp), integer, fractional, math.Ldexp(x, 3), float64(math.Ilogb(x)),
		lgamma, float64(sign), math.Erfinv(x), math.Erfcinv(-x),
	}
}

//sluice:kernel
func standard32(x float32, out kernel.Overwrite[[8]float32]) {
	frac, exp := math.Frexp(float64(x))
	integer, fractional := math.Modf(float64(x))
	out[0] = [8]float32{
		float32(frac), float32(exp), float32(integer), float32(fractional),
		float32(math.Ldexp(float64(x), 3)), float32(math.Ilogb(float64(x))),
		float32(math.Erfinv(float64(x))), float32(math.Erfcinv(float64(-x))),
	}
}

func TestKernelsCallTheseForPackageMath(t *testing.T) {
	const x = -0.1875
	g := sluicetest.Graph(t)
	out64, out32 := buffer.New[[10]float64](g, 1), buffer.New[[8]float32](g, 1)
	sluicetest.Submit(t, sluicetest.Queue(t, g, device.Host()), Standard64(x, out64), Standard32(x, out32))
	lgamma, _ := kmath.Lgamma(x)
	sluicetest.Equal(t, "in float64", load(t, out64)[0],
		[10]float64{-0.75, -2, 0, x, -1.5, -3, lgamma, -1, kmath.Erfinv(x), kmath.Erfcinv(-x)})
	sluicetest.Equal(t, "in float32", load(t, out32)[0],
		[8]float32{-0.75, -2, 0, x, -1.5, -3, kmath.Erfinv[float32](x), kmath.Erfcinv[float32](-x)})
	if strings.Contains(standard32IR, "f64") {
		t.Errorf("a kernel of float32 needs float64:\n%s", standard32IR)
	}
}
