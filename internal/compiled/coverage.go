package compiled

import (
	"math"

	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/port"
)

// Vet returns an error if the command is being debugged, and its range is too small for
// the kernel to write all of an argument that it says it overwrites.
func (c *Call) Vet(command *port.Command) error {
	if !command.Target.Debug {
		return nil
	}
	k := c.Kernel
	for arg, m := range k.Args {
		if !m.Space.Global() || m.Access != kir.Overwrite {
			continue
		}
		elements := c.Dim(arg, kir.Length)
		if m.Space == kir.Image {
			elements *= c.Dim(arg, kir.Height)
		}
		// Each scalar counts as a whole element, since its struct may have padding.
		each := k.stores(k.Body, m)
		if views := k.Views()[m]; len(views) == 1 {
			each *= float64(views[0].Size()) / float64(m.Size)
		}
		if most := each * float64(c.Size[0]*c.Size[1]*c.Size[2]); most < float64(elements)*(1-1e-9) {
			return port.Invalidf("the kernel must overwrite all %d elements of %s, but over this range it writes at most %.0f: "+
				"launch more items, pass a view, or declare it as an Out", elements, m.Name, math.Ceil(most))
		}
	}
	return nil
}

// stores returns the most scalars of m that some code can write.
func (k *Kernel) stores(list []*kir.Instr, m *kir.Memory) (total float64) {
	for _, in := range list {
		inner := max(k.stores(in.Body, m), k.stores(in.Else, m))
		switch {
		case in.Op.Writes() && in.Mem == m:
			total++
		case inner == 0:
		case in.Op == kir.Phase:
			total += inner * float64(k.GroupItems())
		case in.Op == kir.For && in.Args[0].Op == kir.Const && in.Args[1].Op == kir.Const:
			total += inner * float64(in.Args[1].Aux-in.Args[0].Aux)
		case in.Op.Repeats():
			return math.Inf(1)
		default:
			total += inner
		}
	}
	return total
}
