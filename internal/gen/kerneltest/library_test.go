package kerneltest

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"math/cmplx"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/kernel"
)

type isotope struct {
	stable bool
	charge int8
	mass   float32
	count  uint64
}

func (e *isotope) weight() float32 { return e.mass * float32(e.charge) }

var coefficients = [...]uint64{3, 5, 7, 1 << 63}

var (
	isotopes     = []isotope{{true, -3, 1.5, 1 << 40}, 2: {mass: -0.25, charge: 100}, {stable: true, count: 9}}
	quarterTurns = [2][2]complex64{{1, 1i}, {-1, -1i}}
	magic        = []byte{0xca, 0xfe, 0xba, 0xbe, 1}
)

func horner(x uint64, list []uint64) (y uint64) {
	for rest := list; len(rest) > 0; rest = rest[1:] {
		y = y*x + rest[0]
	}
	return y
}

func fromTables(x uint64) (r [8]uint64) {
	e, own := isotopes[x%4], coefficients
	own[x&1]++
	r[0], r[1] = horner(x, coefficients[x&1:]), own[0]+coefficients[0]
	if e.stable {
		r[2] = e.count + uint64(e.charge)
	}
	r[3] = uint64(math.Float32bits(isotopes[x%4].weight() + isotopes[0].mass))
	for i, e := range isotopes {
		r[4] += uint64(i) * e.count
	}
	r[5] = math.Float64bits(imag(cmplx.Conj(complex128(quarterTurns[x>>1&1][x&1]))))
	r[6], r[7] = uint64(binary.BigEndian.Uint32(magic[x&1:])), uint64(len(isotopes)+cap(magic))
	return r
}

func wideArithmetic(x, y uint64) (r [8]uint64) {
	r[0], r[1] = bits.Mul64(x, y)
	r[2], r[3] = bits.Add64(x, y, y&1)
	r[4], r[5] = bits.Sub64(x, y, x&1)
	hi, lo := bits.Mul32(uint32(x), uint32(y))
	sum, carry := bits.Add32(hi, lo, 1)
	rest, borrow := bits.Sub32(hi, sum, carry)
	r[6] = uint64(rest)<<2 | uint64(carry<<1|borrow)
	high, low := bits.Mul(uint(x), 1e19)
	total, out := bits.Add(high, low, 0)
	difference, _ := bits.Sub(total, high, out)
	r[7] = uint64(difference)
	return r
}

func byteOrders(b []byte) [8]uint64 {
	var own [8]byte
	binary.BigEndian.PutUint32(own[:], binary.LittleEndian.Uint32(b))
	binary.LittleEndian.PutUint16(own[5:], binary.BigEndian.Uint16(b))
	copy(own[1:4], own[:3])
	return [8]uint64{binary.LittleEndian.Uint64(own[:]), binary.BigEndian.Uint64(b), uint64(binary.LittleEndian.Uint16(b[1:]))}
}

//sluice:kernel
func borrowed(i kernel.Index, pairs kernel.In[[2]uint64], text kernel.In[byte], out kernel.Overwrite[[3][8]uint64]) {
	x, y := pairs[i][0], pairs[i][1]
	out[i] = [3][8]uint64{fromTables(x), wideArithmetic(x, y), byteOrders(text[i:])}
}

func testLibrary(r rig) {
	edges := []uint64{0, 1, 2, math.MaxUint32, 1 << 32, 1 << 63, math.MaxUint64, 0x123456789abcdef}
	pairs := sequence(len(edges)*len(edges), func(i int) [2]uint64 { return [2]uint64{edges[i/len(edges)], edges[i%len(edges)]} })
	text := sequence(len(pairs)+7, func(i int) byte { return byte(i * 37) })
	out, want := buffer.New[[3][8]uint64](r.g, len(pairs)), make([][3][8]uint64, len(pairs))
	r.run(Borrowed(len(pairs), buffer.Clone(r.g, pairs), buffer.Clone(r.g, text), out))
	for i := range pairs {
		borrowed(i, pairs, text, want)
	}
	expect(r, out, want...)
}

func TestAFaultInTheStandardLibraryNamesTheCall(t *testing.T) {
	r := newRig(t, device.Host())
	err := r.try(Borrowed(1, buffer.New[[2]uint64](r.g, 1), buffer.New[byte](r.g, 7), buffer.New[[3][8]uint64](r.g, 1)))
	if !errors.Is(err, kernel.ErrIndex) || !strings.Contains(err.Error(), "library_test.go:") || !strings.Contains(err.Error(), "[7] with length 7") {
		t.Errorf("got %v", err)
	}
}

//sluice:kernel
func analytic(i kernel.Index, in kernel.In[complex128], out kernel.Overwrite[[6]complex128]) {
	z := in[i]
	out[i] = [6]complex128{cmplx.Exp(z), cmplx.Log(z), cmplx.Sqrt(z), cmplx.Rect(cmplx.Polar(z)), complex(cmplx.Abs(z), cmplx.Phase(z))}
	if cmplx.IsInf(cmplx.Inf()*z) && cmplx.IsNaN(cmplx.NaN()+z) {
		out[i][5] = 1
	}
}

// These are made of the math library and of complex arithmetic, which every device is tested on.
func TestComplexFunctionsAgreeWithGo(t *testing.T) {
	r := newRig(t, device.Host())
	in := sequence(25, func(i int) complex128 { return complex(float64(i%5)-2, float64(i/5)*0.7-1) })
	out, want := buffer.New[[6]complex128](r.g, len(in)), make([][6]complex128, len(in))
	r.run(Analytic(len(in), buffer.Clone(r.g, in), out))
	for i, got := range load(r, out) {
		analytic(i, in, want)
		if !slices.EqualFunc(got[:], want[i][:], func(z, w complex128) bool { return cmplx.Abs(z-w) <= 1e-14*cmplx.Abs(w) }) {
			t.Errorf("for %v, got %v, want %v", in[i], got, want[i])
		}
	}
}

const shiftRow = 16

// shift has each item copy within a row of its own: between two arguments, within one, and through a variable.
//
//sluice:kernel
func shift(i kernel.Index, from kernel.In[sample], to kernel.InOut[sample]) {
	row := to[i*shiftRow:][:shiftRow-4]
	n := copy(row[i%3:], from[i*shiftRow:][:i%11])
	n += copy(row[i%4:], row[i%5:])
	var own [5]sample
	copy(own[:], row[i%9:])
	views := [2][]sample{own[:], row}
	n += copy(views[i&1][1:], views[i>>1&1])
	copy(row[9:], own[:])
	row[0].weight = int16(n)
}

func testCopy(r rig) {
	const n = 44
	for _, offsets := range [][2]int{{0, 3}, {3, 0}, {1, 1}} {
		want := sequence(n*shiftRow, func(i int) sample { return sample{float32(i), int16(-i)} })
		all := buffer.Clone(r.g, want)
		r.run(Shift(n, all.Slice(offsets[0], len(want)), all.Slice(offsets[1], len(want))))
		for i := range n {
			shift(i, want[offsets[0]:], want[offsets[1]:])
		}
		expect(r, all, want...)
	}
}
