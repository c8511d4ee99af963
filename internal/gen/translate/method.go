package translate

import (
	"fmt"
	"go/types"
	"slices"

	"github.com/sluice/sluice/internal/gen/source"
	"github.com/sluice/sluice/internal/kir"
)

// Method translates a method into the form that package method describes, for a file of some
// package. It also returns the functions that went into it.
func Method(src *source.Program, home *types.Package, m source.Method) (_ *kir.Kernel, used []*source.Func, fault *source.Error) {
	defer func() { fault = refusal(recover()) }()
	sig := m.Obj.Signature()
	owner, _ := types.Unalias(sig.Recv().Type()).(*types.Named)
	switch {
	case refers(m.Receiver):
		refuse(m.Use, "it must be passed by value")
	case !source.Nameable(m.Receiver, home):
		refuse(m.Use, "only a type that is declared at package level, and has no type parameters left, can be translated")
	case owner == nil || src.Func(m.Obj) == nil || !isEmpty(m.Receiver) && !types.Identical(owner, m.Receiver):
		refuse(m.Obj.Pos(), "it must be declared on the type itself, with a receiver that is no pointer")
	case sig.Results().Len() != 1:
		refuse(m.Obj.Pos(), "it must have one result")
	}
	operands := []types.Type{m.Receiver}
	for v := range sig.Params().Variables() {
		operands = append(operands, v.Type())
	}
	u := newUnit(src, home, make(map[*types.Var]int))
	f := u.function(m.Obj.Name(), func(t *translator) []*kir.Instr {
		t.kernel.Args = nil
		var args []operand
		for _, typ := range operands {
			args = append(args, t.scalarArguments(m, typ))
		}
		checkPlain(m.Obj.Pos(), sig.Results().At(0).Type())
		return t.disassemble(t.inline(m.Obj.Pos(), src.Func(m.Obj), slices.Collect(owner.TypeArgs().Types()), args)[0])
	})
	if m.Obj.Name() == "Combine" {
		u.refuseChecks(f)
	}
	for _, typ := range append(operands, sig.Results().At(0).Type()) {
		u.kernel.Texts = append(u.kernel.Texts, layoutOf(typ))
	}
	return u.kernel.With(f), u.inlined, nil
}

// scalarArguments gives the kernel an argument for each scalar of a type, and returns their value.
func (t *translator) scalarArguments(m source.Method, typ types.Type) operand {
	if isEmpty(typ) {
		return direct(typ)
	}
	checkPlain(m.Obj.Pos(), typ)
	if sizeOf(typ) > maxReduced {
		refuse(m.Obj.Pos(), "%s is larger than %d bytes", source.Describe(typ), maxReduced)
	}
	var scalars []*kir.Instr
	for _, f := range appendFields(nil, typ, 0) {
		arg := &kir.Memory{Name: fmt.Sprint("p", len(t.kernel.Args)), Size: f.Type.Size(), Align: f.Type.Size(), Layout: f.Type.String()}
		t.kernel.Args = append(t.kernel.Args, arg)
		scalars = append(scalars, t.Load(f.Type, arg, t.Int(0)))
	}
	return t.assemble(m.Obj.Pos(), typ, scalars)
}
