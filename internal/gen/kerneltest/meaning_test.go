package kerneltest

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/kernel"
)

// These kernels do what is easy to translate wrongly.

func double[T ~int8 | ~int64](x T) T { return x + x }

func doubleSmall(x int64) int64 {
	type number int8
	return int64(double(number(x)))
}

func doubleLarge(x int64) int64 {
	type number int64
	return int64(double(number(x)))
}

// kept keeps a pointer to the variable of a loop's first round.
func kept(n int64) (r [3]int64) {
	for j, p := int64(0), &n; j < 3; j++ {
		if j == 0 {
			p = &j
		}
		r[j] = *p
	}
	return r
}

// trailing keeps pointers to the variables of the last two rounds.
func trailing(n int64) int64 {
	last, before := &n, &n
	for j := range n%5 + 2 {
		square := [2]int64{j * j, j}
		before, last = last, &square[0]
		square[0] += *before
	}
	return 100**last + *before
}

// overtaken ranges over a copy, which its own assignments leave alone.
func overtaken(x int64) (digits int64) {
	a := [4]int64{x, 2, 3, 4}
	for _, a[2] = range a {
		digits = 10*digits + a[2]
	}
	return digits
}

func boxed(v int64) *int64 { return &v }

type lookalikes struct{ _x, u_x int64 } //nolint:revive // the names are the point

//sluice:kernel
func meaning(i kernel.Index, in kernel.In[int64], out kernel.Overwrite[[10]int64]) {
	x, own := in[i], [2]int64{-1, -2}
	first, second := boxed(x), boxed(x+1)
	*first += *second
	either := own[:]
	if x%2 == 0 {
		either = in
	}
	names, rounds := lookalikes{_x: x, u_x: 2 * x}, kept(x)
	out[i] = [10]int64{doubleSmall(x), doubleLarge(x), rounds[0], rounds[1], rounds[2], names._x - names.u_x, trailing(x), *first, either[1], overtaken(x)}
}

func testMeaning(r rig) {
	in := sequence(50, func(i int) int64 { return int64(100 + i) })
	out, want := buffer.New[[10]int64](r.g, len(in)), make([][10]int64, len(in))
	r.run(Meaning(len(in), buffer.Clone(r.g, in), out))
	for i := range in {
		meaning(i, in, want)
	}
	if start := want[0][:6]; !slices.Equal(start, []int64{-56, 200, 0, 0, 0, -100}) {
		r.Errorf("plain Go gives %v", start)
	}
	expect(r, out, want...)
}

// sumOf has a phase, though it is not the kernel.
func sumOf(g kernel.Group, x []int32) (sum int32) {
	for i := range g.Items() {
		atomic.AddInt32(&sum, x[i])
	}
	return sum
}

//sluice:kernel group=12
func takeTurns(g kernel.Group, n int32, x kernel.In[int32], tickets kernel.InOut[int32], out kernel.Overwrite[int32]) {
	rest := x[g.ID:]
	for i := range g.Items() {
		if i++; i == 3 {
			n, rest = n+rest[i], rest[1:]
		}
	}
	if atomic.AddInt32(&tickets[0], 1) > 0 {
		out[g.ID] = n + sumOf(g, rest)
	}
}

func testTurns(r rig) {
	const groups = 3
	x, tickets, out := sequence(20, func(i int) int32 { return int32(i * i) }), buffer.New[int32](r.g, 1), buffer.New[int32](r.g, groups)
	r.run(TakeTurns(groups, 7, buffer.Clone(r.g, x), tickets, out))
	expect(r, tickets, groups)
	expect(r, out, sequence(groups, func(id int) int32 {
		want := make([]int32, groups)
		takeTurns(kernel.Group{ID: id, Count: groups, Size: 12}, 7, x, []int32{0}, want)
		return want[id]
	})...)
}

//sluice:kernel
func bulky(i kernel.Index, out kernel.Overwrite[int64]) {
	var t [4096]int64
	for j := range t {
		t[j] = int64(i + j)
	}
	out[i] = t[(i*7)&4095]
}

func testLargeArrays(r rig) {
	if *oclgrind {
		r.Skip("it would take minutes to simulate")
	}
	const n = 1024
	out := buffer.New[int64](r.g, n)
	r.run(Bulky(n, out))
	expect(r, out, sequence(n, func(i int) int64 { return int64(i + (i*7)&4095) })...)
}

//sluice:kernel
func exactly(x kernel.In[float64], out kernel.Overwrite[int64]) {
	out[0] = int64(float32(math.Pow(x[0], x[1])))
	out[1] = int64(math.Log2(x[2]))
	out[2] = int64(math.Float64bits(math.NaN()))
	out[3] = int64(math.Sinh(x[3]) / 1e305)
	out[4] = int64(float32(math.Pow(float64(float32(x[0])), 3)))
}

func testExactMath(r rig) {
	out := buffer.New[int64](r.g, 5)
	r.run(Exactly(buffer.Clone(r.g, []float64{-17, 2, 8, 710}), out))
	expect(r, out, 289, 3, int64(math.Float64bits(math.NaN())), 1116, -4913)
}

//sluice:kernel
func negate(i kernel.Index, x kernel.In[int16], out kernel.Overwrite[[4]bool]) {
	a, b := x[i], x[i+1]
	out[i] = [4]bool{-a > a, uint16(a)+uint16(b) == 0, max(a, -a) < 0, int16(-int32(b)) == a}
}

func testLeastInteger(r rig) {
	x := []int16{math.MinInt16, math.MinInt16, math.MaxInt16, -math.MaxInt16, 0}
	out, want := buffer.New[[4]bool](r.g, len(x)-1), make([][4]bool, len(x)-1)
	r.run(Negate(len(want), buffer.Clone(r.g, x), out))
	for i := range want {
		negate(i, x, want)
	}
	if got := load(r, out); !slices.Equal(got, want) {
		r.Errorf("got %v, want %v", got, want)
	}
}
