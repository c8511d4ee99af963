package translate

import (
	"go/types"
	"slices"

	"github.com/sluice/sluice/internal/kir"
)

// references is what a translator knows of where slices and pointers can lead.
type references struct {
	assigned map[*kir.Instr][]*kir.Instr // all that each variable is ever set to, or that a load can find
	holders  []operand                   // the references that are in scope
	declared []declaration
	older    int64 // the memories with lower numbers are from before the innermost loop

	loads, stores []cell
}

// A declaration is that of a variable in a loop, whose address is taken.
type declaration struct {
	variable *types.Var
	typ      types.Type
	memory   int64
	holders  []operand
	older    int64
}

// unresolved stands for a memory whose number is the last operand of its access.
var unresolved = &kir.Memory{Name: "unresolved", Space: kir.Buffer, Access: kir.Write}

// isLoad is the Aux of an atomic addition that stands for an atomic load.
const isLoad = 1

// access adds an instruction that uses the memory with some number.
func (t *translator) access(in kir.Instr, number *kir.Instr) *kir.Instr {
	if n, ok := number.Int(); ok && n >= 0 {
		return t.accessTo(t.Builder, in, t.memories[n])
	}
	in.Mem, in.Args = unresolved, append(slices.Clip(in.Args), number)
	return t.Emit(in)
}

// accessTo adds an instruction that uses m, unless m does not allow it.
func (t *translator) accessTo(b *kir.Builder, in kir.Instr, m *kir.Memory) *kir.Instr {
	pos := t.places[b.Pos]
	switch {
	case in.Op == kir.Dim && in.Aux == kir.Origin && !m.Space.Global():
		return b.Int(0)
	case in.Op == kir.Load && m.Space == kir.Table && in.Type != m.Data[0].Type:
		return loadPart(b, in.Type, m, in.Args[0])
	case in.Op.Atomic() && m.Space == kir.Private:
		unsupported(pos, "an atomic operation on one item's variable", "use plain operators")
	case in.Op.Atomic() && in.Aux == isLoad && !m.Writable():
		return b.Load(in.Type, m, in.Args[0])
	case in.Op.Atomic():
		in.Aux = 0
	}
	if in.Op.Writes() && m.Space.Global() && !m.Writable() {
		instead := map[kir.Space]string{kir.Buffer: "kernel.InOut", kir.Image: "kernel.ImageOut", kir.Window: "kernel.WindowOut"}[m.Space]
		refuse(pos, "this writes to %s, a read-only parameter of %s: declare that as a %s, or work on a copy in a variable", m.Name, t.inlined[0].Obj.Name(), instead)
	}
	in.Mem = m
	return b.Emit(in)
}

func (t *translator) set(variable, value *kir.Instr) {
	t.assigned[variable] = append(t.assigned[variable], value)
	t.Set(variable, value)
}

// targets returns the numbers of the memories that a value or a variable can name.
func (t *translator) targets(number *kir.Instr) (found []int64) {
	seen := make(map[*kir.Instr]bool)
	for work := []*kir.Instr{number}; len(work) > 0; {
		in := work[len(work)-1]
		if work = work[:len(work)-1]; seen[in] {
			continue
		}
		switch seen[in] = true; in.Op {
		case kir.Const:
			if int64(in.Aux) >= 0 {
				found = append(found, int64(in.Aux))
			}
		case kir.Load:
			work = append(work, t.assigned[in]...)
		case kir.Select:
			work = append(work, in.Args[1:]...)
		default:
			work = append(append(work, in.Args[0]), t.assigned[in]...)
		}
	}
	slices.Sort(found)
	return found
}

// settled reports whether the translation stands. It does not if a reference can
// still lead to a variable when its declaration is reached again, since Go makes a
// new variable each time. The next attempt then gives it an instance for each
// reference in scope, and one to spare.
func (t *translator) settled() bool {
	t.link()
	settled := true
	for _, d := range t.declared {
		outlives := func(holder operand) bool { return slices.Contains(t.targets(holder.parts[0]), d.memory) }
		outlived := slices.ContainsFunc(d.holders, outlives)
		// Instances are told apart by the references in scope, and those in memory are not among them.
		if outlived && holdsReferences(d.typ) || t.keptInMemory(d) {
			unsupported(d.variable.Pos(), "a struct or an array that refers to a variable from an earlier round of a loop",
				"declare "+d.variable.Name()+" before the loop")
		}
		if outlived && t.instances[d.variable] <= len(d.holders) {
			t.instances[d.variable], settled = len(d.holders)+1, false
		}
	}
	return settled
}

// spare returns the number of an instance that no reference in scope leads to.
func (t *translator) spare(instances []*kir.Instr) *kir.Instr {
	number := instances[0]
	for _, instance := range instances[1:] {
		free := t.Const(kir.Bool, 1)
		for _, holder := range t.holders {
			free = t.Op(kir.And, free, t.Op(kir.Ne, t.scalar(holder), instance))
		}
		number = t.Op(kir.Select, free, instance, number)
	}
	return number
}

// resolve returns the function, in which each access names its memory.
func (t *translator) resolve(results ...*kir.Instr) *kir.Func {
	draft := t.Draft(results...)
	r := kir.NewRewriter(draft, kir.NewBuilder(draft.Name, t.kernel.Group))
	r.Visit = func(in *kir.Instr) *kir.Instr {
		if in.Mem != unresolved {
			return r.Copy(in)
		}
		args, number := r.Values(in.Args), in.Args[len(in.Args)-1]
		like := kir.Instr{Op: in.Op, Type: in.Type, Aux: in.Aux, Args: args[:len(args)-1]}
		if in.Type == kir.Void {
			t.choose(r.Builder, r.Value(number), t.targets(number), func(m *kir.Memory) { t.accessTo(r.Builder, like, m) })
			return nil
		}
		result := r.Var(r.Const(in.Type, 0))
		t.choose(r.Builder, r.Value(number), t.targets(number), func(m *kir.Memory) { r.Set(result, t.accessTo(r.Builder, like, m)) })
		return r.Get(result)
	}
	return r.Run(draft)
}

// choose does something to the one of some memories that has a number.
func (t *translator) choose(b *kir.Builder, number *kir.Instr, among []int64, do func(*kir.Memory)) {
	switch len(among) {
	case 0: // a nil slice, whose check has failed
	case 1:
		do(t.memories[among[0]])
	default:
		b.If(b.OpInt(kir.Eq, number, among[0]), func() { do(t.memories[among[0]]) }, func() { t.choose(b, number, among[1:], do) })
	}
}
