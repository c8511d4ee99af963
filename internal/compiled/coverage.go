package compiled

import (
	"math"
	"reflect"

	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/port"
)

// Vet returns an error if the command is being debugged, and the kernel misuses an argument
// that it says it overwrites: it reads it first, or its range is too small to write it all.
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
		if m.Space != kir.Buffer {
			elements *= c.Dim(arg, kir.Height) * c.Dim(arg, kir.Depth)
		}
		if readsFirst(k.Body, m) {
			return port.Invalidf("the kernel reads %s before it writes it, and an Overwrite starts with no defined values: declare it as an InOut", m.Name)
		}
		each := k.stores(k.Body, m) / float64(max(k.slots[arg].scalars, 1))
		if most := each * float64(c.Size[0]*c.Size[1]*c.Size[2]); most < float64(elements)*(1-1e-9) {
			return port.Invalidf("the kernel must overwrite all %d elements of %s, but over this range it writes at most %.0f: "+
				"launch more items, pass a view, or declare it as an Out", elements, m.Name, math.Ceil(most))
		}
	}
	return nil
}

// readsFirst reports whether some code reads m where nothing can have written it.
func readsFirst(list []*kir.Instr, m *kir.Memory) bool {
	writes := func(in *kir.Instr) bool { return in.Op.Writes() && in.Mem == m }
	for in := range kir.Walk(list) {
		if writes(in) || (in.Op == kir.For || in.Op == kir.Loop) && kir.Contains(in.Body, writes) {
			return false
		} else if in.Op == kir.Load && in.Mem == m {
			return true
		}
	}
	return false
}

// scalarsIn counts those of a type that a kernel could name.
func scalarsIn(t reflect.Type) (n int) {
	switch t.Kind() {
	case reflect.Complex64, reflect.Complex128:
		return 2
	case reflect.Array:
		return t.Len() * scalarsIn(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if f.Name != "_" {
				n += scalarsIn(f.Type)
			}
		}
		return n
	}
	return 1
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
