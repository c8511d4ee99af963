package kerneltest

import (
	"math"
	"runtime"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/kernel"
)

type phasor complex64

type operands struct {
	_    uint8 // so that the numbers are not at the start
	a, b complex128
}

type complexResults struct {
	wide   [5]complex128
	narrow [3]complex64
	same   [2]bool
}

func square[T ~float64 | ~complex64](x T) T { return x*x - 1 }

//sluice:kernel
func complexes(i kernel.Index, turn phasor, in kernel.In[operands], out kernel.Overwrite[complexResults]) {
	a, b := in[i].a, in[i].b
	c := -a
	c++
	c -= complex(imag(b), real(a))
	units := [4]complex128{1, 1i, -1, 0.1 - 1i}
	x, y := complex64(a), complex64(b)
	r := &out[i]
	r.wide = [5]complex128{a * b, a / b, c, units[i&3] + b, complex128(x)}
	r.narrow = [3]complex64{x * y, x / y, complex64(square(turn + phasor(y)))}
	r.same = [2]bool{a == b, x != 0}
}

// identical reports whether two floats have the same bits, or are both NaN.
func identical(x, y float64) bool {
	return math.Float64bits(x) == math.Float64bits(y) || math.IsNaN(x) && math.IsNaN(y)
}

// agree is identical, but allows for the processors on which Go fuses a product with a sum.
func agree(got, want float64) bool {
	return identical(got, want) || runtime.GOARCH != "amd64" && math.Abs(got-want) <= 1e-6*max(math.Abs(want), 1)
}

func testComplex(r rig) {
	parts := []float64{0, math.Copysign(0, -1), 0.1, -3, math.Inf(1), math.Inf(-1), math.NaN()}
	n := len(parts)
	in := sequence(n*n*n*n, func(i int) operands {
		return operands{a: complex(parts[i%n], parts[i/n%n]), b: complex(parts[i/n/n%n], parts[i/n/n/n])}
	})
	in = append(in, operands{a: 1e300 + 1e300i, b: 3e300 - 1e299i}, operands{a: 1.1 + 2.3i, b: 0.7 - 5.9i})
	out, want := buffer.New[complexResults](r.g, len(in)), make([]complexResults, len(in))
	r.run(Complexes(len(in), 0.6+0.8i, buffer.Clone(r.g, in), out))
	all := func(c complexResults) []complex128 {
		return append(c.wide[:], complex128(c.narrow[0]), complex128(c.narrow[1]), complex128(c.narrow[2]))
	}
	for i, got := range load(r, out) {
		complexes(i, 0.6+0.8i, in, want)
		// Plain Go may fuse a complex product, and a kernel never does. These conversions forbid it.
		a, b := in[i].a, in[i].b
		want[i].wide[0] = complex(float64(real(a)*real(b))-float64(imag(a)*imag(b)), float64(real(a)*imag(b))+float64(imag(a)*real(b)))
		for j, w := range all(want[i]) {
			if z := all(got)[j]; !agree(real(z), real(w)) || !agree(imag(z), imag(w)) || got.same != want[i].same {
				r.Fatalf("for %v, result %d differs:\n%v, want\n%v", in[i], j, got, want[i])
			}
		}
	}
}
