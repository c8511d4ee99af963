package kerneltest

import (
	"errors"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/strict"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/stream"
)

// A rig is a queue on one device.
type rig struct {
	*testing.T
	g *graph.Graph
	q *queue.Queue
}

func newRig(t *testing.T, d device.Device) rig {
	g := sluicetest.Graph(t)
	return rig{t, g, sluicetest.Queue(t, g, d)}
}

func (r rig) try(group queue.Group) error {
	if err := r.q.Submit(group); err != nil {
		return err
	}
	return r.q.Wait(r.Context())
}

func (r rig) run(group queue.Group) {
	r.Helper()
	if err := r.try(group); err != nil {
		r.Fatal(err)
	}
}

func load[T any](r rig, b *buffer.Buffer[T]) []T {
	r.Helper()
	got, err := b.Load(r.Context())
	if err != nil {
		r.Fatal(err)
	}
	return got
}

func expect[T comparable](r rig, b *buffer.Buffer[T], want ...T) {
	r.Helper()
	got := load(r, b)
	if len(got) != len(want) {
		r.Fatalf("got %d elements, want %d", len(got), len(want))
	}
	for i := range got {
		if got[i] != want[i] {
			r.Fatalf("element %d is\n%v, want\n%v", i, got[i], want[i])
		}
	}
}

func sequence[T any](n int, element func(i int) T) []T {
	s := make([]T, n)
	for i := range s {
		s[i] = element(i)
	}
	return s
}

// TestKernels shares a graph among the rules, so that each device builds each
// program once.
func TestKernels(t *testing.T) {
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		sluicetest.Computes(t, d)
		shared := newRig(t, d)
		for _, rule := range rules {
			t.Run(rule.name, func(t *testing.T) { rule.test(rig{t, shared.g, shared.q}) })
		}
	})
}

var rules = []struct {
	name string
	test func(rig)
}{
	{"a range covers its items and no others, in a view at any offset", testViews},
	{"indices have two or three dimensions", testDimensions},
	{"an index can come from memory", testIndirection},
	{"images keep their pitch", testImages},
	{"a generic kernel runs for each listed type", testGenerics},
	{"atomic operations lose nothing", testAtomics},
	{"a single task prints as Go does", testPrinting},
	{"names that C reserves work", testNames},
	{"a fault fails the command and corrupts nothing", testFaults},
	{"a linear index is checked for every item", testLinearIndices},
	{"integers, values and control flow mean what they do in Go", testLanguage},
	{"structs have Go's layout", testLayout},
	{"math functions agree with Go's", testMath},
	{"phases share the group's variables", testPhases},
	{"code between phases runs once for the group", testGroupCode},
	{"a fault in a phase ends the whole group", testFaultInPhase},
	{"reducers combine what the items give", testReducers},
	{"work-group kernels can reduce", testGroupReducers},
	{"operators need no identity, and may pick an index", testOtherOperators},
	{"local types, loop variables and pointers mean what they do in Go", testMeaning},
	{"helpers have phases, and one item can change the group's variables", testTurns},
	{"the least integer of 16 bits is its own negative", testLeastInteger},
	{"an item can have a large array", testLargeArrays},
	{"math is exact where Go's is", testExactMath},
	{"math gives the same bits everywhere", testSameMath},
	{"a fault names its line, its item and its operands", testFaultsAreDescribed},
	{"structs hold slices and pointers", testHolders},
	{"a work-group shares a struct that holds slices", testSharedHolders},
	{"a window has its own shape, and its gaps are out of reach", testWindows},
	{"complex numbers mean what they do in Go", testComplex},
	{"atomic operations on floats lose nothing, and order NaN and zeros as Go does", testFloatAtomics},
	{"tables, wide arithmetic and byte orders mean what they do in Go", testLibrary},
	{"copy allows for overlap, even of two arguments", testCopy},
}

func testViews(r rig) {
	const n = 1001
	xs := sequence(n+8, func(i int) float32 { return float32(i) })
	x, y := buffer.Clone(r.g, xs), buffer.Clone(r.g, xs)
	r.run(Saxpy(n, 2, x.Slice(1, n+8), y.Slice(3, n+8)))
	r.run(Saxpy(0, 2, x.Slice(0, 0), y.Slice(5, 5)))
	want := slices.Clone(xs)
	for i := range n {
		saxpy(i, 2, xs[1:], want[3:])
	}
	expect(r, y, want...)
}

func testDimensions(r rig) {
	const w, h, d = 37, 5, 3
	in := sequence(w*h, func(i int) float32 { return float32(i * i % 31) })
	out, want := buffer.Clone(r.g, in), slices.Clone(in)
	r.run(Stencil(w, h, w, h, buffer.Clone(r.g, in), out))
	for i := range in {
		stencil(kernel.Index2{X: i % w, Y: i / w}, w, h, in, want)
	}
	expect(r, out, want...)

	points := buffer.New[[3]int](r.g, w*h*d)
	r.run(Number(w, h, d, [3]int{w, h, d}, points))
	expect(r, points, sequence(w*h*d, func(i int) [3]int { return [3]int{i % w, i / w % h, i / w / h} })...)
}

func testIndirection(r rig) {
	to := buffer.New[uint16](r.g, 3)
	r.run(uncheckedGather(3, buffer.Clone(r.g, []uint16{7, 8, 9}), buffer.Clone(r.g, []int{2, 0, 2}), to))
	expect(r, to, 9, 7, 9)

	y := buffer.New[float64](r.g, 3)
	r.run(Spmv(3, buffer.Clone(r.g, []int32{0, 2, 2, 3}), buffer.Clone(r.g, []int32{0, 2, 1}),
		buffer.Clone(r.g, []float64{1, 2, 3}), buffer.Clone(r.g, []float64{10, 20, 30}), y))
	expect(r, y, 70, 0, 60)
}

func testImages(r rig) {
	in := buffer.Clone(r.g, sequence(7, func(i int) [4]uint8 { return [4]uint8{uint8(i), 100, 100, 100} }))
	out := buffer.Clone(r.g, []float32{1, 1, 1, 1, 1, 1})
	r.run(Mirror(2, 2, buffer.ImageOver(in.Slice(1, 7), 2, 2, 3), buffer.ImageOver(out, 2, 2, 4)))
	expect(r, out, 303, 302, 1, 1, 306, 305)
}

func testGenerics(r rig) {
	small, warm, wide := buffer.Clone(r.g, []int8{1, 100}), buffer.Clone(r.g, []celsius{1, 100}), buffer.Clone(r.g, []float64{1, 1e300})
	r.run(Scale(2, 2, small))
	r.run(Scale(2, 0.5, warm))
	r.run(Scale(2, 0.25, wide))
	expect(r, small, 7, -109)
	expect(r, warm, 4, 103)
	expect(r, wide, 3.5, 0.5e300)
}

func testAtomics(r rig) {
	const n = 3000
	t, tickets := buffer.New[tally](r.g, 1), buffer.New[bool](r.g, n)
	r.run(Count(n, t, tickets))
	expect(r, tickets, slices.Repeat([]bool{true}, n)...)
	got := &load(r, t)[0]
	if got.count.Load() != n || got.sum != n*(n-1)/2 || got.bits != 1<<20-1 || got.wide != 1<<50-1 || got.most != n-1 || got.last != 7 {
		r.Errorf("got %+v", got)
	}
}

func testPrinting(r rig) {
	var text strings.Builder
	r.run(Report(stream.New(&text), 0.1, -2))
	if want := "x is 0.1 -2 18446744073709551614 true\n%d \"`\\??/ é1\n"; text.String() != want {
		r.Errorf("printed %q, want %q", text.String(), want)
	}
}

func testNames(r rig) {
	out := buffer.New[int32](r.g, 1)
	r.run(Dot(1, 1, 10, true, half{2, 300}, out))
	expect(r, out, 321)
}

func testFaults(r rig) {
	for fault, want := range []error{
		noFault: nil, readBefore: kernel.ErrIndex, writeAfter: kernel.ErrIndex, arrayIndex: kernel.ErrIndex,
		sliceBounds: kernel.ErrIndex, helperIndex: kernel.ErrIndex, pixelIndex: kernel.ErrIndex, endlessLoop: kernel.ErrIndex,
		quotient: kernel.ErrDivide, remainder: kernel.ErrDivide, negativeShift: kernel.ErrShift,
	} {
		x, pixels := buffer.New[int32](r.g, 8), buffer.New[uint8](r.g, 4)
		r.run(buffer.Fill(x, 5)) // on the device, so that the neighbours are read back from there
		r.run(buffer.Fill(pixels, 5))
		if err := r.try(Misbehave(4, fault, 0, x.Slice(2, 6), buffer.ImageOver(pixels, 2, 1, 2))); !errors.Is(err, want) {
			r.Errorf("fault %d gave %v, want %v", fault, err, want)
		}
		expect(r, x.Slice(0, 2), 5, 5)
		expect(r, x.Slice(6, 8), 5, 5)
		expect(r, pixels.Slice(2, 4), 5, 5)
		_ = errors.Join(x.Discard(), pixels.Discard()) // they may be spoiled
	}
}

func testLinearIndices(r rig) {
	from := sequence(60, func(i int) int32 { return int32(i) })
	for _, c := range []struct {
		walk
		biases int
		want   error
	}{
		{walk{0, 4, 20}, 3, nil},
		{walk{56, -4, -20}, 3, nil},
		{walk{1, 4, 20}, 3, kernel.ErrIndex},          // only the last item
		{walk{55, -4, -20}, 3, kernel.ErrIndex},       // only the first of the last row
		{walk{0, 4, 20}, 2, kernel.ErrIndex},          // an index that ignores X
		{walk{0, 1 << 62, 0}, 3, kernel.ErrIndex},     // the last row wraps around to the first
		{walk{0, 0, math.MinInt}, 3, kernel.ErrIndex}, // so does the last plane
		{walk{math.MinInt, 0, 0}, 3, kernel.ErrIndex},
		{walk{math.MaxInt, 0, 0}, 3, kernel.ErrIndex},
	} {
		bias, to := []int32{100, 200, 300}[:c.biases], buffer.New[int32](r.g, 60)
		if err := r.try(Stride(4, 5, 3, c.walk, buffer.Clone(r.g, from), buffer.Clone(r.g, bias), to)); !errors.Is(err, c.want) {
			r.Errorf("%+v gave %v", c, err)
		} else if err == nil {
			want := make([]int32, 60)
			for i := range want {
				stride(kernel.Index3{X: i % 4, Y: i / 4 % 5, Z: i / 20}, c.walk, from, bias, want)
			}
			expect(r, to, want...)
		}
	}
}

func testLanguage(r rig) {
	edges := []int64{0, 1, -1, 2, 3, 4, 5, 6, 7, 8, 31, 32, 63, 64, 100, -128, 65535, math.MinInt32, math.MaxInt32, math.MinInt64, math.MaxInt64, 0x123456789abcdef}
	pairs := sequence(len(edges)*len(edges), func(i int) [2]int64 { return [2]int64{edges[i/len(edges)], edges[i%len(edges)]} })
	out, want := buffer.New[[8][12]int64](r.g, len(pairs)), make([][8][12]int64, len(pairs))
	r.run(Language(len(pairs), buffer.Clone(r.g, pairs), out))
	for i := range pairs {
		language(i, pairs, want)
	}
	expect(r, out, want...)
}

func testLayout(r rig) {
	by := padded{a: true, b: 1 << 40, c: [3]uint8{1, 2, 3}, g: 9}
	by.d.e, by.d.f = -4, 0.5
	want := []padded{by, {}, by}
	x := buffer.Clone(r.g, want)
	r.run(Layout(len(want), by, x))
	for i := range want {
		layout(i, by, want)
	}
	expect(r, x, want...)
}

func testMath(r rig) {
	x := buffer.Clone(r.g, []float32{0.25, 2.25, 16})
	r.run(Length(3, x))
	expect(r, x, 0.25, 3.5, 20)

	in := sequence(15, func(i int) float64 { return float64(i+1) / 16 })
	out, want := buffer.New[[38]float64](r.g, len(in)), make([][38]float64, len(in))
	r.run(Functions(len(in), buffer.Clone(r.g, in), out))
	for i, got := range load(r, out) {
		functions(i, in, want)
		for j, w := range want[i] {
			if !(math.Abs(got[j]-w) <= 1e-14*math.Abs(w)) {
				r.Errorf("function %d of %v is %v, want %v", j, in[i], got[j], w)
			}
		}
	}
}

func testPhases(r rig) {
	const groups = 5
	x := sequence(groups*32-7, func(i int) int32 { return int32(i * i % 97) })
	out, want := buffer.New[[3]int32](r.g, groups), make([][3]int32, groups)
	r.run(Totals(groups, buffer.Clone(r.g, x), out))
	for id := range groups {
		totals(kernel.Group{ID: id, Count: groups, Size: 32}, x, want)
	}
	expect(r, out, want...)

	rounds := buffer.New[int32](r.g, 3)
	r.run(Settle(1, 1, 2, 1, rounds))
	expect(r, rounds, 0, 3, 3)
}

func testGroupCode(r rig) {
	const groups = 9
	want := sequence(groups*8, func(i int) int64 { return int64(i * i % 13) })
	x := buffer.Clone(r.g, want)
	r.run(Scan(groups, x))
	for id := range groups {
		scan(kernel.Group{ID: id, Count: groups, Size: 8}, want)
	}
	expect(r, x, want...)
}

func testFaultInPhase(r rig) {
	if err := r.try(Settle(1, 1, 2, 2, buffer.New[int32](r.g, 3))); !errors.Is(err, kernel.ErrIndex) {
		r.Errorf("got %v, want %v", err, kernel.ErrIndex)
	}
}

func testReducers(r rig) {
	const n = 1000
	x := buffer.Clone(r.g, sequence(n, func(i int) int32 { return int32(i%10 + 1) }))
	total, box, bins := buffer.New[int64](r.g, 1), buffer.New[extent](r.g, 1), buffer.New[int32](r.g, 11)
	r.run(Survey(n, x, total, box, bins))
	expect(r, total, 5500)
	expect(r, box, extent{[2]int32{1, 0}, [2]int32{10, n - 1}})
	expect(r, bins, 0, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100)
	if err := r.try(Survey(n, x, total, box, bins.Slice(0, 10))); !errors.Is(err, kernel.ErrIndex) {
		r.Errorf("a bin out of range gave %v, want %v", err, kernel.ErrIndex)
	}
}

func testGroupReducers(r rig) {
	sluicetest.LongOn(r, r.q.Device())
	items, groups := buffer.New[int](r.g, 1), buffer.New[int](r.g, 1)
	r.run(Census(70, 3, items, groups))
	expect(r, items, 70*3*(0+1+2+3+4+5+6+7))
	expect(r, groups, 70*3*(70*3-1)/2)
}

func TestOnlyKernelsThatNeedAnExtensionAreRefusedWithoutIt(t *testing.T) {
	noAtomics := func(info *driver.Info) { info.Atomics64 = false }
	d, _ := sluicetest.Strict(t, strict.NoFloat64(), noAtomics)
	r := newRig(t, d)
	r.run(Length(1, buffer.New[float32](r.g, 1)))
	r.run(Scale(1, 1, buffer.New[celsius](r.g, 1)))
	for name, group := range map[string]queue.Group{
		"float64":        Scale(1, 1, buffer.New[float64](r.g, 1)),
		"64-bit atomics": Count(1, buffer.New[tally](r.g, 1), buffer.New[bool](r.g, 1)),
	} {
		if err := r.q.Submit(group); !errors.Is(err, device.ErrUnsupported) || !strings.Contains(err.Error(), name) {
			t.Errorf("without %s, got %v", name, err)
		}
	}
}

func TestSubmittingAGeneratedKernelAllocatesNothing(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("under the race detector, a sync.Pool drops what it is given")
	}
	r := newRig(t, device.Host())
	x, y, z, sums := buffer.New[float32](r.g, 8), buffer.New[float32](r.g, 8), buffer.New[int8](r.g, 8), buffer.New[int32](r.g, 8)
	out, ctx := buffer.New[[3]int32](r.g, 1), t.Context()
	// Each worker first fills its stock of spare nodes, which so many runs make up for.
	allocs := testing.AllocsPerRun(1000*runtime.GOMAXPROCS(0), func() {
		err := errors.Join(r.q.Submit(Saxpy(8, 2, x, y)), r.q.Submit(Scale(8, 2, z)), r.q.Submit(Totals(1, sums, out)), r.q.Wait(ctx))
		if err != nil {
			t.Fatal(err)
		}
	})
	if allocs != 0 {
		t.Errorf("three submits and a wait made %v allocations", allocs)
	}
}
