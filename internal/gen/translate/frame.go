package translate

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/sluice/sluice/internal/gen/source"
	"github.com/sluice/sluice/internal/kir"
)

// A frame is one call of a Go function, which is being inlined.
type frame struct {
	*translator
	fn      *source.Func
	info    *types.Info
	binding binding
	uses    map[types.Object]source.Use
	vars    map[*types.Var]*variable
	exit    *kir.Instr // the block that a return leaves
	targets []*target
	// calls holds the results of the current statement's calls. See [frame.order].
	calls map[ast.Expr][]operand
	// single holds the float32 result of each call of package math whose arguments
	// were float32, for a conversion around the call to use.
	single map[ast.Expr]*kir.Instr
}

// A variable is one of a Go function's.
type variable struct {
	operand
	// If it has several instances, these are their numbers, and current is the
	// variable that says which is in use.
	instances []*kir.Instr
	current   *kir.Instr
}

// inline translates a call whose arguments have been read, and returns its results.
func (t *translator) inline(pos token.Pos, fn *source.Func, typeArgs []types.Type, args []operand) (results []operand) {
	if slices.Contains(t.active, fn) {
		unsupported(pos, "recursion", "write "+fn.Obj.Name()+" as a loop, with an array for a stack if it needs one")
	}
	if !slices.Contains(t.inlined, fn) {
		if err := fn.Check(); err != nil {
			panic(err)
		}
		t.inlined = append(t.inlined, fn)
	}
	if fn.IsStandard() {
		t.at(pos)
	}
	t.active = append(t.active, fn)
	defer func() { t.active = t.active[:len(t.active)-1] }()
	defer t.scope()()

	sig := fn.Obj.Signature()
	f := &frame{
		translator: t, fn: fn, info: fn.Info(), uses: source.Uses(fn.Info(), fn.Decl.Body), binding: bind(sig.TypeParams(), typeArgs),
		vars: make(map[*types.Var]*variable), calls: make(map[ast.Expr][]operand), single: make(map[ast.Expr]*kir.Instr),
	}
	params := slices.Collect(sig.Params().Variables())
	if sig.Recv() != nil {
		f.binding, params = bind(sig.RecvTypeParams(), typeArgs), slices.Insert(params, 0, sig.Recv())
	}
	for i, v := range params {
		if args[i].hold == unaliased { // the caller's statements cannot run meanwhile
			args[i].hold = constant
		}
		f.define(v, args[i])
	}
	for v := range sig.Results().Variables() {
		f.defineZero(v)
	}
	t.Block(func(exit *kir.Instr) {
		f.exit = exit
		f.block(fn.Decl.Body.List)
	})
	for v := range sig.Results().Variables() {
		result := t.read(f.lookup(v))
		if result.hold == unaliased {
			result.hold = owned
		}
		results = append(results, t.snapshot(pos, result))
	}
	return results
}

// scope returns a function that ends the scope of the references declared meanwhile.
func (t *translator) scope() (end func()) {
	n := len(t.holders)
	return func() { t.holders = t.holders[:n] }
}

func (f *frame) typeOf(e ast.Expr) types.Type {
	return f.binding.apply(types.Default(f.info.TypeOf(e)))
}

// lookup returns the place of a variable, or its value if it never changes.
func (f *frame) lookup(v *types.Var) operand {
	x := f.vars[v]
	if x.current != nil {
		return operand{typ: x.typ, mode: inMemory, parts: []*kir.Instr{f.Get(x.current), f.Int(0)}}
	}
	return x.operand
}

func (f *frame) defineZero(v *types.Var) {
	typ := f.binding.apply(v.Type())
	if v.Name() != "" {
		checkZero(v.Pos(), typ, "give the variable a value where it is declared")
	}
	f.define(v, f.zero(v.Pos(), cmp.Or(v.Name(), "result"), typ))
}

// define declares a variable with a value.
func (f *frame) define(v *types.Var, initial operand) {
	x, use, name := f.read(initial), f.uses[v], cmp.Or(v.Name(), "result")
	if v.Kind() == types.ResultVar {
		use |= source.Assigned
	}
	x.typ = f.binding.apply(v.Type())
	checkType(v.Pos(), x.typ)
	switch {
	case use&source.Addressed != 0 && !isEmpty(x.typ):
		f.defineAddressed(v, name, x)
		return
	case x.mode == inMemory && use&source.Changed == 0 && x.hold >= constant:
		x.hold = constant
	case x.mode == inMemory:
		if x.hold != owned {
			x = f.clone(v.Pos(), name, x)
		}
		x.hold = unaliased
	case use&source.Changed != 0:
		x.mode, x.parts = inVariables, slices.Clone(x.parts)
		for i, part := range x.parts {
			x.parts[i] = f.Var(part)
		}
	}
	if f.vars[v] = (&variable{operand: x}); refers(x.typ) {
		f.holders = append(f.holders, x)
	}
}

// defineAddressed declares a variable that pointers or slices may lead to.
func (f *frame) defineAddressed(v *types.Var, name string, x operand) {
	n := f.instances[v]
	if n == 0 {
		if x.hold != owned {
			x = f.clone(v.Pos(), name, x)
		}
		x.hold = aliased
		if f.vars[v] = (&variable{operand: x}); f.loops > 0 {
			f.outlast(v)
		}
		return
	}
	several := &variable{operand: operand{typ: x.typ}}
	for range max(n, len(f.holders)+1) {
		several.instances = append(several.instances, f.reserve(v.Pos(), name, x.typ).parts[0])
	}
	several.current = f.Var(f.spare(several.instances))
	f.vars[v] = several
	f.write(v.Pos(), f.lookup(v), x)
}

// outlast notes the references that could outlast the current instance of a variable.
func (f *frame) outlast(v *types.Var) {
	f.declared = append(f.declared, declaration{v, f.vars[v].typ, int64(f.vars[v].parts[0].Aux), slices.Clone(f.holders), f.older})
}

// renew gives the next round of a loop its own copy of a variable from the loop's header.
func (f *frame) renew(v *types.Var) {
	switch x := f.vars[v]; {
	case x == nil:
	case x.current != nil:
		old := f.lookup(v)
		for len(x.instances) <= len(f.holders) {
			x.instances = append(x.instances, f.reserve(v.Pos(), v.Name(), x.typ).parts[0])
		}
		f.set(x.current, f.spare(x.instances))
		f.write(v.Pos(), f.lookup(v), old)
	case x.mode == inMemory && x.hold == aliased:
		f.outlast(v)
	}
}
