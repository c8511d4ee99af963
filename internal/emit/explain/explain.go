// Package explain says how a kernel runs on the host, and what in it costs.
package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/sluice/sluice/internal/emit/amd64"
	"github.com/sluice/sluice/internal/emit/cpu"
	"github.com/sluice/sluice/internal/emit/spmd"
	"github.com/sluice/sluice/internal/kir"
)

// A Note is a remark on one line of the source.
type Note struct {
	File string
	Line int
	Text string
}

type notes struct {
	kernel *kir.Kernel
	list   []Note
}

func (n *notes) add(at kir.Pos, text string) {
	n.list = append(n.list, Note{n.kernel.Files[at.File], int(at.Line), text})
}

// Kernel returns a verdict on a kernel, and notes in the order of their lines. They are
// for AVX2, and for rows that are long enough to fill vectors.
func Kernel(k *kir.Kernel) (verdict string, _ []Note) {
	n := notes{kernel: k}
	n.precision()
	plan := spmd.Vectorize(cpu.Lower(k, math.MaxInt32), spmd.Options{MaxSize: math.MaxInt32, Lanes: 8})
	if _, err := amd64.Compile(plan); err != nil {
		return fmt.Sprint("runs as Go, since ", err), n.sorted()
	}
	verdict = "is not vectorised, since it runs once"
	phases, vectorised := 0, 0
	for _, choice := range plan.Choices {
		if choice.Lanes.Aux == cpu.Bookkeeping {
			continue
		}
		phases++
		if verdict = "is not vectorised, since " + choice.Reason; choice.Width > 1 {
			verdict, vectorised = fmt.Sprintf("is vectorised, %d items at a time", choice.Width), vectorised+1
		}
		if n.costs(choice); k.Grouped() {
			n.add(choice.Lanes.Pos, "this phase "+verdict)
		}
	}
	if k.Grouped() {
		verdict = fmt.Sprintf("is vectorised in %d of its %d phases", vectorised, phases)
	} else if phases == 0 && k.Dims > 0 {
		verdict = "does nothing"
	}
	return verdict, n.sorted()
}

func (n *notes) sorted() []Note {
	slices.SortFunc(n.list, func(a, b Note) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Text, b.Text))
	})
	return slices.Compact(n.list)
}

// precision notes the use of float64 in a kernel whose arguments have only float32.
func (n *notes) precision() {
	var types []kir.Type
	views := n.kernel.Views()
	for _, m := range n.kernel.Args {
		types = append(types, views[m]...)
		for _, f := range m.Fields {
			types = append(types, f.Type)
		}
	}
	if !slices.Contains(types, kir.F32) || slices.Contains(types, kir.F64) {
		return
	}
	for in := range kir.Walk(n.kernel.Body) {
		if in.Type == kir.F64 && in.Op.Pure() {
			n.add(in.Pos, "computes in float64, in a kernel of float32: package kmath stays in float32")
		}
	}
}

// costs notes what is dear in the code for an item, or would be in vectors.
func (n *notes) costs(c spmd.Choice) {
	var visit func(list []*kir.Instr)
	visit = func(list []*kir.Instr) {
		for _, in := range list {
			if text := costOf(c, in); text != "" {
				n.add(in.Pos, text)
			}
			if in.Op != kir.Serial {
				visit(in.Body)
				visit(in.Else)
			}
		}
	}
	visit(c.Lanes.Body)
}

func costOf(c spmd.Choice, in *kir.Instr) string {
	switch inLoop := in.Depth > c.Lanes.Depth; {
	case in.Op == kir.Serial:
		return "combines into an Array for one item after another"
	case in.Op.Repeats() && c.Divergent(in):
		return "items leave this loop at different times, and those in a vector wait for the last"
	case in.Op.Nests(), c.Settled(in):
		return ""
	case in.Op.Checks() && inLoop:
		return "a check is left in a loop"
	case in.Op.Checks() && c.Method(in) != spmd.Once:
		return "a check is made for each item"
	case in.Op.Atomic():
		return "an atomic operation runs for one item after another"
	case in.Op == kir.Load && c.Method(in) >= spmd.Gather:
		return fmt.Sprintf("gathers from %s, since neighbouring items do not read neighbouring elements", in.Mem.Name)
	case in.Op == kir.Store && c.Method(in) == spmd.ByLane:
		return fmt.Sprintf("scatters to %s, since neighbouring items do not write neighbouring elements", in.Mem.Name)
	}
	return ""
}
