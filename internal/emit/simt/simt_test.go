package simt_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/emit/ptx"
	"github.com/sluice/sluice/internal/kir"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/reduction"
)

//go:generate go tool sluice gen

const items = 128

// A line is the function a*x + b, and whether it is made of an odd number of them.
type line struct {
	a   int64
	b   int8
	odd bool
}

// then applies one after another, so their order matters.
type then struct{}

func (then) Combine(f, g line) line { return line{f.a * g.a, int8(g.a)*f.b + g.b, f.odd != g.odd} }

//sluice:kernel group=items
func tree(g kernel.Group, x kernel.In[float32], totals kernel.Out[float32]) {
	var values [items]float32
	for i := range g.Items() {
		values[i] = x[g.ID*items+i]
	}
	totals[g.ID] = reduction.ReduceGroup[reduction.Plus](g, values[:])
}

//sluice:kernel group=items
func running(g kernel.Group, lines kernel.InOut[line]) {
	var values [items]line
	for i := range g.Items() {
		values[i] = lines[g.ID*items+i]
	}
	reduction.ScanGroup[then](g, values[:])
	for i := range g.Items() {
		lines[g.ID*items+i] = values[i]
	}
}

// mix depends on the order of the elements that it gathers.
//
//sluice:kernel
func mix(i kernel.Index, at, x kernel.In[int32], out kernel.Overwrite[int32]) {
	var hash int32
	for _, j := range at[:i] {
		hash = 31*hash + x[j]
	}
	out[i] = hash
}

func printed(t *testing.T, text string) string {
	t.Helper()
	k, err := kir.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return ptx.Print(k, ptx.Options{Omit: func(*kir.Instr) bool { return k.Grouped() }}).Source
}

func TestTheStepsOfATreeWithinAWarpAreShufflesWithNoBarriers(t *testing.T) {
	source := printed(t, treeIR)
	// The two steps between warps take a barrier each, as do the first that follows them, and the reading of the total.
	if shuffles, barriers := strings.Count(source, "shfl."), strings.Count(source, "bar."); shuffles != 5 || barriers > 5 {
		t.Errorf("%d shuffles and %d barriers in:\n%s", shuffles, barriers, source)
	}
	if shuffles := strings.Count(printed(t, runningIR), "shfl."); shuffles != 5*4 {
		t.Errorf("a scan of values of four words has %d shuffles", shuffles)
	}
}

func TestShufflesGiveWhatPlainGoGives(t *testing.T) {
	const groups = 3
	x, lines := make([]float32, groups*items), make([]line, groups*items)
	for i := range x {
		x[i], lines[i] = 1/float32(i+1), line{int64(i)<<33 | int64(2*i+1), int8(-i), i%3 == 0}
	}
	totals, scanned := make([]float32, groups), slices.Clone(lines)
	for id := range groups {
		tree(kernel.Group{ID: id, Count: groups, Size: items}, x, totals)
		running(kernel.Group{ID: id, Count: groups, Size: items}, scanned)
	}
	r := st.NewRig(t, st.CUDA(t))
	sums, scans := buffer.New[float32](r.Graph, groups), buffer.Clone(r.Graph, lines)
	r.Submit(Tree(groups, buffer.Clone(r.Graph, x), sums), Running(groups, scans))
	gotSums, err := sums.Load(r.Ctx)
	r.OK(err)
	gotScans, err := scans.Load(r.Ctx)
	r.OK(err)
	st.Same(t, "the totals", gotSums, totals)
	st.Same(t, "the scans", gotScans, scanned)
}

func TestALoopLoadsAheadOfItsChecks(t *testing.T) {
	before, _, _ := strings.Cut(printed(t, mixIR), "mul.lo.s32")
	if loads := strings.Count(before, "ld.global"); loads != 2*16 {
		t.Errorf("%d loads come before the first round's arithmetic", loads)
	}
}

func TestABatchOfRoundsFailsWhereTheLoopWould(t *testing.T) {
	const n = 41
	x, want := st.Count(n), make([]int32, n)
	for i := range want {
		mix(i, x, x, want)
	}
	r := st.NewRig(t, st.CUDA(t))
	out := r.Ints(make([]int32, n)...)
	r.Submit(Mix(n, r.Ints(x...), r.Ints(x...), out))
	r.Want(out, want...)
	for _, first := range []int{0, 7, 15, 16, 33, 39} {
		at := slices.Clone(x)
		for i := first; i < n; i++ {
			at[i] = int32(1000 + i)
		}
		r.Submit(Mix(n, r.Ints(at...), r.Ints(x...), out))
		r.Is(r.Wait(), kernel.ErrIndex, fmt.Sprint(1000+first))
	}
}
