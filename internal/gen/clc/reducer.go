package clc

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/sluice/sluice/internal/gen/source"
)

// reducer declares one of a kernel's reducers, and returns the pointer to it.
// Package reduction replaces the pragma with a type and a function.
func (e *entry) reducer(p source.Param, t types.Type) value {
	name := fmt.Sprint("reducer", slices.Index(e.Params, p))
	d := e.declare(name, name, func(d *decl) string {
		elem := e.binding.apply(p.Elem)
		if op := source.Operator(t); op != nil {
			return fmt.Sprintf("#pragma sluice reducer(%s, %s, %s)", d.name, e.plain(p.Pos(), elem), e.operator(p.Pos(), op, elem))
		}
		return fmt.Sprintf("#pragma sluice reducer(%s, %s)", d.name, e.plain(p.Pos(), elem))
	})
	return value{c: d.name, typ: t, to: memory{space: space(d.name)}}
}

// operator declares a function that combines two values with a custom operator.
func (e *entry) operator(pos token.Pos, op *types.Named, elem types.Type) string {
	obj, path, _ := types.LookupFieldOrMethod(op, false, nil, "Combine")
	fn, _ := obj.(*types.Func)
	s, _ := op.Underlying().(*types.Struct)
	if s == nil || s.NumFields() > 0 || fn == nil || len(path) > 1 || e.source.Func(fn) == nil || !combines(fn.Signature(), elem) {
		refuse(pos, "%s is not an operator: make it an empty struct with the method Combine(a, b %s) %[2]s", source.Describe(op), source.Describe(elem))
	}
	return e.declare("operator "+op.String(), ascii(op.Obj().Name())+"_operator", func(d *decl) string {
		r := request{Func: e.source.Func(fn), typeArgs: slices.Collect(op.TypeArgs().Types()), args: make([]value, 3), unchecked: e.Unchecked}
		method := e.translate(pos, r)
		if method.fn.fails {
			unsupported(r.Decl.Name.Pos(), "an operator that can fail",
				"index arrays with constants or in a loop with range, divide integers by constants, and shift by unsigned counts")
		}
		return fmt.Sprintf("static inline %s %s(%[1]s a, %[1]s b) { return %[3]s(0, a, b); }", e.plain(pos, elem), d.name, method.name)
	}).name
}

func combines(sig *types.Signature, elem types.Type) bool {
	v := types.NewParam(token.NoPos, nil, "", elem)
	return types.Identical(sig.Params(), types.NewTuple(v, v)) && types.Identical(sig.Results(), types.NewTuple(v))
}

// reduce translates the methods of reducers.
func (f *function) reduce(e *ast.CallExpr, method string, reducer value) []value {
	if method == "Len" {
		return []value{computed(intType, "%s->len", reducer.c)}
	}
	args := f.exprs(e.Args)
	f.note(e.Pos(), writesShared)
	call := fmt.Sprintf("%s_combine(%s, %s)", reducer.to.space, reducer.c, list(args...))
	if len(args) == 1 || f.unchecked {
		f.emit("%s;", call)
	} else {
		f.check(trapIndex, "!%s", call)
	}
	return nil
}
