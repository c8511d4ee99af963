package kerneltest

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/kernel/kmath"
)

const functionCount = 36

//sluice:kernel
func library[T float32 | float64](i kernel.Index, n int, xs, ys kernel.In[T], out kernel.Overwrite[T]) {
	x, y := xs[i], ys[i]
	sin, cos := kmath.Sincos(x)
	for j, result := range [functionCount]T{
		kmath.Round(x), kmath.Dim(x, y), kmath.Max(x, y), kmath.Min(x, y), kmath.Mod(x, y), kmath.Remainder(x, y), kmath.Logb(x),
		kmath.Cbrt(x), kmath.Hypot(x, y), kmath.Pow(x, y), kmath.Exp(x), kmath.Exp2(x), kmath.Expm1(x),
		kmath.Log(x), kmath.Log2(x), kmath.Log10(x), kmath.Log1p(x), kmath.Sin(x), kmath.Cos(x), sin, cos, kmath.Tan(x),
		kmath.Asin(x), kmath.Acos(x), kmath.Atan(x), kmath.Atan2(x, y), kmath.Sinh(x), kmath.Cosh(x), kmath.Tanh(x),
		kmath.Asinh(x), kmath.Acosh(x), kmath.Atanh(x), kmath.Erf(x), kmath.Erfc(x), kmath.Gamma(x), kmath.Copysign(x, y),
	} {
		out[j*n+i] = result
	}
}

// samples returns numbers of every size, and the special ones. Neighbours are often alike,
// so that a whole vector takes one path.
func samples[T float32 | float64](seed uint64, n int) []T {
	r := rand.New(rand.NewPCG(seed, 0))
	special := []float64{0, math.Copysign(0, -1), 1, -1, 2, 0.5, 3, -8, math.Inf(1), math.Inf(-1), math.NaN(), 1e-42, 5e-324, 88.5, -100, 710}
	return sequence(n, func(i int) T {
		switch i / 64 % 5 {
		case 0:
			return T(special[r.IntN(len(special))])
		case 1:
			return T(math.Ldexp(r.NormFloat64(), r.IntN(2100)/(1+7*(i/320%2))-1050/(1+7*(i/320%2))))
		}
		return T(r.NormFloat64() * []float64{0.4, 3, 60}[i/64%5-2])
	})
}

func sameBits[T float32 | float64](r rig) {
	n := 3001
	if *oclgrind {
		n = 130
	}
	x, y, out, want := samples[T](1, n), samples[T](2, n), buffer.New[T](r.g, functionCount*n), make([]T, functionCount*n)
	r.run(Library(n, n, buffer.Clone(r.g, x), buffer.Clone(r.g, y), out))
	for i := range n {
		library(i, n, x, y, want)
	}
	for at, got := range load(r, out) {
		if math.Float64bits(float64(got)) != math.Float64bits(float64(want[at])) {
			r.Fatalf("function %d of %v and %v is %v, want %v", at/n, x[at%n], y[at%n], got, want[at])
		}
	}
}

func testSameMath(r rig) {
	sameBits[float32](r)
	sameBits[float64](r)
}

//sluice:kernel
func truncate[T float32 | float64](i kernel.Index, x kernel.In[T], out kernel.Overwrite[[9]uint64]) {
	v := x[i]
	out[i] = [9]uint64{
		uint64(int8(v)), uint64(uint8(v)), uint64(int16(v)), uint64(uint16(v)), uint64(int32(v)), uint64(uint32(v)),
		uint64(int64(v)), uint64(v), uint64(kmath.Sqrt(kmath.Abs(v) / 3)),
	}
}

func truncations[T float32 | float64](r rig) {
	x := append(samples[T](3, 1000), 1<<31, -1<<31, 1<<32, 3e9, 1<<63, -1<<63, 1<<64, 1e19, -1e19)
	out, want := buffer.New[[9]uint64](r.g, len(x)), make([][9]uint64, len(x))
	r.run(Truncate(len(x), buffer.Clone(r.g, x), out))
	for i := range x {
		truncate(i, x, want)
	}
	expect(r, out, want...)
}

// Go leaves these results to the implementation, but on the host there must be only one.
func TestTheHostConvertsFloatsThatAreOutOfRangeAsGoDoes(t *testing.T) {
	portable, _ := sluicetest.Strict(t)
	for _, d := range []device.Device{device.Host(), portable} {
		truncations[float32](newRig(t, d))
		truncations[float64](newRig(t, d))
	}
}
