package translate

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/gen/source"
	"github.com/sluice/sluice/internal/kir"
)

// maxReduced is the most bytes in a reducer's value, as package reduction has it.
const maxReduced = 1024

var builtinOperators = map[string]kir.Op{
	"reduction.Plus": kir.Add, "reduction.Multiplies": kir.Mul, "reduction.Minimum": kir.Min, "reduction.Maximum": kir.Max,
	"reduction.BitAnd": kir.And, "reduction.BitOr": kir.Or, "reduction.BitXor": kir.Xor,
}

// These operators each work on one generic type, and are generic functions of package reduction.
var ownOperators = map[string]struct{ on, function string }{
	"reduction.ArgMinimum": {"reduction.Indexed", "argMinimum"},
	"reduction.ArgMaximum": {"reduction.Indexed", "argMaximum"},
	"reduction.Pooled":     {"reduction.Moments", "pooled"},
}

// reducer fills in the memory for a parameter of type *Var or *Array.
func (t *translator) reducer(pos token.Pos, m *kir.Memory, typ, elem types.Type) {
	if m.Size > maxReduced {
		refuse(pos, "cannot reduce %s, which is larger than %d bytes: use an Array", source.Describe(elem), maxReduced)
	}
	op, isArray := source.Operator(typ)
	if m.Space = kir.VarReducer; isArray {
		m.Space = kir.ArrayReducer
	}
	m.Fields, m.Identity = appendFields(nil, elem, 0), true
	combine := t.combiner(pos, m, op, elem)
	name := m.Name + ".combine"
	if isArray && !m.Custom && strings.HasSuffix(m.Layout, ":Plus") && slices.ContainsFunc(m.Fields, func(f kir.Field) bool { return f.Type.IsFloat() }) {
		name = m.Name + kir.KahanSuffix
	}
	m.Operator = t.function(name, func(t *translator) []*kir.Instr {
		var params []*kir.Instr
		for _, f := range slices.Concat(m.Fields, m.Fields) {
			params = append(params, t.Param(f.Type, kir.Whole(f.Type)))
		}
		return combine(t, params[:len(m.Fields)], params[len(m.Fields):])
	})
	t.refuseChecks(m.Operator)
}

// refuseChecks refuses an operator that can fail. Other items would go on to combine a total that it had never made.
func (u *unit) refuseChecks(operator *kir.Func) {
	if check := checkIn(operator); check != nil {
		unsupported(u.places[check.Pos], "an operator that can fail",
			"index arrays with constants or in a loop with range, divide integers by constants, and shift by unsigned counts")
	}
}

func checkIn(f *kir.Func) *kir.Instr {
	for in := range kir.Walk(f.Body) {
		if in.Op.Checks() {
			return in
		}
	}
	return nil
}

// neutral translates a custom operator's Identity. That may be any Go, so it returns nil if it cannot.
func (t *translator) neutral(pos token.Pos, op *types.Named, elem types.Type) *kir.Func {
	defer func() { refusal(recover()) }()
	method := methodOf(op, "Identity", elem)
	if method == nil || t.source.Func(method) == nil {
		return nil
	}
	f := t.function("identity", func(t *translator) []*kir.Instr {
		return t.disassemble(t.inline(pos, t.source.Func(method), slices.Collect(op.TypeArgs().Types()), []operand{direct(op)})[0])
	})
	if checkIn(f) != nil {
		return nil
	}
	return f
}

// A combiner translates an operator, given the fields of two values.
type combiner func(t *translator, a, b []*kir.Instr) []*kir.Instr

func (t *translator) combiner(pos token.Pos, m *kir.Memory, op, elem types.Type) combiner {
	named, _ := types.Unalias(op).(*types.Named)
	if named == nil {
		refuseOperator(pos, op, elem)
	}
	m.Layout += ":" + named.Obj().Name()
	if builtin, ok := builtinOperators[source.Name(named.Obj())]; ok {
		return partwise(pos, named, builtin, elem)
	}
	if own, ok := ownOperators[source.Name(named.Obj())]; ok && !strings.HasPrefix(source.Describe(types.Unalias(elem)), own.on+"[") {
		refuse(pos, "%s works on a %s, and not on %s", source.Describe(op), own.on, source.Describe(elem))
	}
	var receiver []operand
	var typeArgs *types.TypeList
	var fn *types.Func
	value, _ := types.Unalias(elem).(*types.Named)
	if own := ownOperators[source.Name(named.Obj())]; value != nil && source.Name(value.Obj()) == own.on {
		fn, typeArgs = named.Obj().Pkg().Scope().Lookup(own.function).(*types.Func), value.TypeArgs()
	} else {
		fn, typeArgs, receiver = methodOf(op, "Combine", elem, elem, elem), named.TypeArgs(), []operand{direct(op)}
		m.Identity = methodOf(types.NewPointer(op), "Identity", elem) != nil
		m.Custom = true
	}
	if fn == nil || !isEmpty(op) || t.source.Func(fn) == nil {
		refuseOperator(pos, op, elem)
	}
	if m.Custom {
		m.Neutral = t.neutral(pos, named, elem)
	}
	return func(t *translator, a, b []*kir.Instr) []*kir.Instr {
		args := append(slices.Clone(receiver), t.assemble(pos, elem, a), t.assemble(pos, elem, b))
		return t.disassemble(t.inline(pos, t.source.Func(fn), slices.Collect(typeArgs.Types()), args)[0])
	}
}

func refuseOperator(pos token.Pos, op, elem types.Type) {
	refuse(pos, "%s is not an operator: make it an empty struct with the method Combine(a, b %s) %[2]s, whose receiver is no pointer",
		source.Describe(op), source.Describe(elem))
}

// methodOf returns a type's method if it has a name, a result and some parameters, or nil.
func methodOf(t types.Type, name string, result types.Type, params ...types.Type) *types.Func {
	tuple := func(list ...types.Type) *types.Tuple {
		var vars []*types.Var
		for _, t := range list {
			vars = append(vars, types.NewParam(token.NoPos, nil, "", t))
		}
		return types.NewTuple(vars...)
	}
	obj, _, _ := types.LookupFieldOrMethod(t, false, nil, name)
	fn, _ := obj.(*types.Func)
	if fn == nil || !types.Identical(fn.Signature().Params(), tuple(params...)) || !types.Identical(fn.Signature().Results(), tuple(result)) {
		return nil
	}
	return fn
}

// partwise returns the combiner for a built-in operator.
func partwise(pos token.Pos, name types.Type, op kir.Op, elem types.Type) combiner {
	parts, onBits := appendParts(nil, elem), op == kir.And || op == kir.Or || op == kir.Xor
	for _, p := range parts {
		s := scalarOf(p)
		if onBits && !s.IsInt() && s != kir.Bool || !onBits && s == kir.Bool || isComplex(p) && op != kir.Add && op != kir.Mul {
			refuse(pos, "%s does not apply to %s", source.Describe(name), p.Underlying())
		}
	}
	return func(t *translator, a, b []*kir.Instr) (results []*kir.Instr) {
		for _, p := range parts {
			switch i := len(results); {
			case !isComplex(p):
				results = append(results, t.Op(op, a[i], b[i]))
			case op == kir.Add:
				results = append(results, t.Op(op, a[i], b[i]), t.Op(op, a[i+1], b[i+1]))
			default:
				re, im := t.product(a[i], a[i+1], b[i], b[i+1])
				results = append(results, re, im)
			}
		}
		return results
	}
}

// appendParts appends the type of each number or bool in a value.
func appendParts(parts []types.Type, t types.Type) []types.Type {
	switch u := t.Underlying().(type) {
	case *types.Array:
		for range u.Len() {
			parts = appendParts(parts, u.Elem())
		}
	case *types.Struct:
		for field := range u.Fields() {
			parts = appendParts(parts, field.Type())
		}
	default:
		parts = append(parts, t)
	}
	return parts
}

// collective translates a call of one of the functions for work-groups. What is wrong with it is
// wrong with the call, and not with the lines of package reduction.
func (f *frame) collective(e *ast.CallExpr, fn *types.Func) []operand {
	callee, typeArgs, args := f.declarationOf(e, fn), f.binding.applyAll(f.info.Instances[calleeName(e.Fun)].TypeArgs), f.arguments(e)
	defer func() {
		if fault := refusal(recover()); fault != nil {
			if callee.Decl.Pos() <= fault.Pos && fault.Pos < callee.Decl.End() {
				fault.Pos = e.Pos()
			}
			panic(fault)
		}
	}()
	return f.inline(e.Pos(), callee, typeArgs, args)
}

// applyOperator translates the call by which the functions for work-groups combine two values.
func (f *frame) applyOperator(e *ast.CallExpr) []operand {
	typeArgs, args := f.binding.applyAll(f.info.Instances[calleeName(e.Fun)].TypeArgs), f.arguments(e)
	op, elem := typeArgs[0], typeArgs[1]
	checkPlain(e.Pos(), elem)
	combine := f.combiner(e.Pos(), new(kir.Memory), op, elem)
	return []operand{f.assemble(e.Pos(), elem, combine(f.translator, f.disassemble(args[0]), f.disassemble(args[1])))}
}

// reduce translates the methods of reducers: Len, which takes nothing, and Combine.
func (f *frame) reduce(e *ast.CallExpr, reducer *kir.Instr, args []operand) []operand {
	length := func() *kir.Instr { return f.access(kir.Instr{Op: kir.Dim, Type: kir.I64}, reducer) }
	if len(args) == 0 {
		return f.results(e, length())
	}
	if len(args) == 2 {
		f.check(e.Lparen, kir.CheckIndex, args[0].parts[0], length())
	}
	in := kir.Instr{Op: kir.Combine}
	for _, arg := range args {
		in.Args = append(in.Args, f.disassemble(arg)...)
	}
	f.at(e.Pos())
	f.access(in, reducer)
	return nil
}
