package kerneltest

import (
	"math"
	"math/bits"

	"github.com/sluice/sluice/kernel"
)

// language runs each of the functions below on a pair of numbers.
//
//sluice:kernel
func language(i kernel.Index, pairs kernel.In[[2]int64], out kernel.Overwrite[[8][12]int64]) {
	a, b := pairs[i][0], pairs[i][1]
	out[i] = [8][12]int64{
		wrapping(a, b), shifts(a, uint8(b)), order(a, b), copies(a, b),
		control(a, b), references(a, pairs[i][:]), extremes(a, b), bitCounts(uint64(a), int(b)),
	}
}

func wrapping(a, b int64) (r [12]int64) {
	r[0], r[1], r[2] = a+b, a*b, -a
	r[3] = int64(uint16(a) * uint16(b) / 3)
	r[4] = int64((int8(a) + int8(b)) / 2)
	r[5] = int64(^uint8(a)>>1) + int64(int16(a)&^int16(b))
	if a+1 > a {
		r[6] = 1
	}
	if int32(b) != 0 {
		r[7], r[8] = a/b, a%b
		r[9], r[10] = int64(int32(a)/int32(b)), int64(int32(a)%int32(b))
	}
	r[11] = a/-1 + math.MinInt64 + int64(int32(a)^math.MinInt32)
	return r
}

func shifts(a int64, n uint8) [12]int64 {
	const huge = 1 << 100
	wide := uint64(n) << 32
	return [12]int64{
		a << n, a >> n, int64(uint64(a) >> n), int64(int32(a) << n), int64(int32(a) >> n), int64(int8(a) >> n),
		int64(uint8(a) << n >> 1), a << wide, 1 << n, a >> 2.0, 11: huge >> 98,
	}
}

func next(p *int64) int64 {
	*p = *p*3 + 1
	return *p
}

func divmod(a, b int64) (q, r int64) {
	q, r = a/b, a%b
	return r, q
}

func minus(a, b int64) int64 { return a - b }

func order(a, b int64) (r [12]int64) {
	r[0] = next(&a) - 2*next(&a)
	r[1] = minus(a, 0) - next(&a)
	if b > 0 && next(&a) > 0 || next(&b) < 0 {
		r[2] = 1
	}
	i := 3
	i, r[i] = i+1, a
	r[i], r[5] = b, r[i]
	a, b = b, a
	r[6], r[7] = divmod(a, 7)
	r[8] = minus(divmod(b, -9))
	r[9+next(&b)&1] += 5
	if a := a + 1; a != 0 {
		a, b := b, a
		r[11] = a - b
	}
	return r
}

type vec struct{ x, y int64 }

func (v vec) swapped() vec {
	v.x, v.y = v.y, v.x
	return v
}

func (v *vec) grow(by int64) { v.x += by }

type body struct {
	vec
	tag  uint8
	path [2]vec
}

func copies(a, b int64) (r [12]int64) {
	p := body{vec: vec{a, b}, path: [2]vec{1: {y: 4}}}
	q := p
	q.grow(2)
	q.path[0] = q.swapped()
	q.vec = vec{q.y, q.x}
	r[0], r[1], r[2], r[3] = p.x, q.x, q.y, q.path[a&1].y+int64(q.tag)
	if p == q || p.path != [2]vec{1: {y: 4}} || p.vec == p.swapped() {
		r[4] = 1
	}
	list := [3]int64{a, b, 3}
	for i, v := range list {
		list[2] = 9
		r[5+i] = v
	}
	for i, v := range &list {
		list[2] = 10
		r[8+i] = v
	}
	r[11] = [4]int64{5, 6, 7, 8}[a&3] + pick([4]int64{10, 20, 30, 40}, b) + body{path: [2]vec{{1, 2}, {3, 4}}}.path[b&1].x
	return r
}

func pick(table [4]int64, i int64) int64 { return table[i&3] }

func control(a, b int64) (r [12]int64) {
rows:
	for i := 0; r[i] < 99 && i < 6; i, a = i+1, a>>1 {
		for j := range uint8(4) {
			switch k := (a + int64(j)) & 7; k {
			case 0, b & 7:
				r[i]++
				fallthrough
			default: //nolint:gocritic // its place is the point
				if r[i] += 10; j == 1 {
					break
				}
				r[i] += 100
			case 2:
				continue rows
			case 3:
				continue
			case 6:
				break rows
			}
			j++
			r[6] += int64(j)
		}
	}
	switch {
	case a < b:
		r[7] = 1
	case next(&b) > 0:
		r[7] = b
	}
	var last int
	for last = range 5 {
		var fresh int64
		fresh++
		r[8] += fresh
	}
	r[9] = int64(last)
	return r
}

func sum(x []int64) (total int64) {
	for len(x) > 0 {
		total, x = total+x[0], x[1:]
	}
	return total
}

func references(a int64, pair []int64) (r [12]int64) {
	own := [4]int64{a, 2, 3, 4}
	part := own[1:2:3]
	part[0] = 7
	p := &own[a&3]
	*p++
	var none []int64
	r[0], r[1], r[2], r[3] = sum(own[:]), sum(pair), sum(part[:2]), sum(none)
	r[4], r[5] = int64(len(part)), int64(cap(part))
	return r
}

func extremes(a, b int64) (r [12]int64) {
	special := [8]float32{0, math.Float32frombits(1 << 31), 1.5, -2, float32(math.NaN()), float32(math.Inf(1)), float32(math.Inf(-1)), 0.1}
	x, y := special[a&7], special[b&7]
	for i, v := range [6]float32{
		min(x, y), max(x, y, -3), float32(math.Min(float64(x), float64(y))), float32(math.Max(float64(x), float64(y))),
		-x, float32(math.Copysign(2, float64(special[a&3]))),
	} {
		if r[i] = -1; !math.IsNaN(float64(v)) {
			r[i] = int64(math.Float32bits(v))
		}
	}
	if math.IsInf(float64(x), -1) || math.Signbit(float64(special[b&3])) {
		r[6] = 1
	}
	r[7], r[8] = min(a, b, 5), int64(max(uint32(a), uint32(b)))
	r[9], r[10] = int64(math.Float32bits(float32(a))), int64(math.Float32bits(float32(uint64(a))))
	r[11] = int64(int16(float32(int8(a)) * 1.75))
	return r
}

func bitCounts(a uint64, n int) [12]int64 {
	return [12]int64{
		int64(bits.OnesCount64(a)), int64(bits.LeadingZeros8(uint8(a))), int64(bits.Len32(uint32(a))),
		int64(bits.TrailingZeros16(uint16(a))), int64(bits.TrailingZeros(uint(a))), int64(bits.RotateLeft64(a, n)),
		int64(bits.RotateLeft8(uint8(a), n)), int64(bits.Reverse16(uint16(a))), int64(bits.ReverseBytes64(a)),
	}
}

type padded struct {
	a bool
	b int64
	c [3]uint8
	d struct {
		e int16
		_ int8
		f float32
	}
	g uint8
}

//sluice:kernel
func layout(i kernel.Index, by padded, x kernel.InOut[padded]) {
	p := &x[i]
	p.a = p.a != by.a
	p.b += by.b
	p.c[2] += by.c[2]
	p.d.e += by.d.e
	p.d.f += by.d.f
	p.g += by.g
}

//sluice:kernel
func functions(i kernel.Index, in kernel.In[float64], out kernel.Overwrite[[38]float64]) {
	x := in[i] // between 0 and 1
	sin, cos := math.Sincos(x)
	out[i] = [...]float64{
		math.Abs(-x), math.Ceil(9 * x), math.Floor(-9 * x), math.Trunc(-9 * x), math.Round(4 * x), math.RoundToEven(4 * x),
		math.Mod(7, x), math.Remainder(7, x), math.Sqrt(x), math.Cbrt(x), math.Hypot(x, 2), math.Pow(x, 2.2), math.FMA(x, x, 1),
		math.Exp(x), math.Exp2(x), math.Expm1(x), math.Log(x), math.Log2(x), math.Log10(x), math.Log1p(x), math.Logb(x),
		sin, cos, math.Tan(x), math.Asin(x), math.Acos(x), math.Atan(x), math.Atan2(x, -math.Pi),
		math.Sinh(x), math.Cosh(x), math.Tanh(x), math.Asinh(x), math.Acosh(1 + x), math.Atanh(x),
		math.Erf(x), math.Erfc(x), math.Gamma(x), math.Dim(x, 0.5),
	}
}
