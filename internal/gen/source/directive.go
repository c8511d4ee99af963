package source

import (
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxGroup     = 1 << 16 // far more items than any device's work-group
	maxInstances = 128
)

// findDirective returns the directive among some comments, if there is one.
func findDirective(comments *ast.CommentGroup) (*ast.Directive, *Error) {
	var found *ast.Directive
	for _, c := range comments.List {
		d, ok := ast.ParseDirective(c.Slash, c.Text)
		switch {
		case c.Text == "// sluice:kernel":
			return nil, Errorf(c.Pos(), "a directive has no space: write //sluice:kernel")
		case !ok || d.Tool != "sluice":
		case d.Name != "kernel":
			return nil, Errorf(c.Pos(), "unknown directive sluice:%s: write //sluice:kernel", d.Name)
		case found != nil:
			return nil, Errorf(c.Pos(), "a second directive: put all the options in the first")
		default:
			found = &d
		}
	}
	return found, nil
}

func (k *Kernel) readOptions(d *ast.Directive) *Error {
	options, err := d.ParseArgs()
	if err != nil {
		return Errorf(d.Pos(), "%v", err)
	}
	first, size := utf8.DecodeRuneInString(k.Obj.Name())
	k.Constructor = string(unicode.ToUpper(first)) + k.Obj.Name()[size:]
	k.Types = make([][]types.Type, k.Obj.Signature().TypeParams().Len())
	for _, o := range options {
		if err := k.readOption(o); err != nil {
			return err
		}
	}
	if k.Constructor == k.Obj.Name() {
		return Errorf(d.Pos(), "the constructor would also be called %s: start the function's name in lower case, or add name=Other", k.Constructor)
	}
	if k.inGroups() && len(k.Group) != k.Dims {
		return Errorf(d.Pos(), "a work-group kernel needs its group's size in each dimension, and in no other: write %s",
			[]string{"group=256", "group=16,16", "group=8,8,4"}[k.Dims-1])
	}
	return nil
}

func (k *Kernel) inGroups() bool {
	if k.Index == nil {
		return false
	}
	role, _ := RoleOf(k.Index.Type())
	return role.Kind == Group
}

func (k *Kernel) readOption(o ast.DirectiveArg) *Error {
	key, text, _ := strings.Cut(o.Arg, "=")
	switch {
	case o.Arg == "unchecked":
		k.Unchecked = true
		return nil
	case key == "name" && token.IsIdentifier(text) && text != "_":
		k.Constructor = text
		return nil
	case key == "group" && !k.inGroups():
		return Errorf(o.Pos, "only a work-group kernel has a group size: make the first parameter a kernel.Group, Group2 or Group3")
	case key == "group":
		return k.readGroup(o.Pos, text)
	}
	for param := range k.Obj.Signature().TypeParams().TypeParams() {
		if param.Obj().Name() == key {
			return k.readTypes(o.Pos, param.Index(), text)
		}
	}
	return Errorf(o.Pos, "bad option %q: write unchecked, name=NAME, group=SIZES or T=TYPES, with no spaces in a list", o.Arg)
}

// eval evaluates text in the scope of the kernel's file.
func (k *Kernel) eval(text string) (types.TypeAndValue, error) {
	e, err := parser.ParseExpr(text)
	if err != nil {
		return types.TypeAndValue{}, err
	}
	info := &types.Info{Types: make(map[ast.Expr]types.TypeAndValue), Uses: make(map[*ast.Ident]types.Object)}
	err = types.CheckExpr(k.Pkg.Fset, k.Pkg.Types, k.Decl.Doc.Pos(), e, info)
	k.named = slices.AppendSeq(k.named, maps.Values(info.Uses))
	return info.Types[e], err
}

func (k *Kernel) readGroup(pos token.Pos, list string) *Error {
	k.Group = nil
	items := int64(1)
	for text := range strings.SplitSeq(list, ",") {
		var n int64
		if tv, err := k.eval(text); err == nil && tv.Value != nil {
			n, _ = constant.Int64Val(constant.ToInt(tv.Value))
		}
		if n < 1 || n > maxGroup/items {
			return Errorf(pos, "%q is not a work-group size: write positive constants with no spaces, for at most %d items in all", text, maxGroup)
		}
		k.Group, items = append(k.Group, int(n)), items*n
	}
	return nil
}

func (k *Kernel) readTypes(pos token.Pos, index int, list string) *Error {
	for text := range strings.SplitSeq(list, ",") {
		tv, err := k.eval(text)
		if err != nil || !tv.IsType() {
			return Errorf(pos, "%q is not a type: write a list such as float32,int32, with no spaces", text)
		}
		k.Types[index] = appendType(k.Types[index], tv.Type)
	}
	return nil
}

// listTypes takes from the constraints the lists that the directive left out.
func (k *Kernel) listTypes() *Error {
	instances := 1
	for param := range k.Obj.Signature().TypeParams().TypeParams() {
		list := &k.Types[param.Index()]
		if *list == nil {
			*list = slices.DeleteFunc(terms(nil, param.Constraint()), func(t types.Type) bool {
				return !types.Satisfies(t, param.Underlying().(*types.Interface))
			})
		}
		if len(*list) == 0 {
			return Errorf(param.Obj().Pos(), "the constraint of %s lists no types: write one such as float32 | int32, or add %[1]s=float32,int32 to the directive", param)
		}
		if instances *= len(*list); instances > maxInstances {
			return Errorf(param.Obj().Pos(), "the kernel has more than %d choices of types: list fewer with %s=TYPES in the directive", maxInstances, param)
		}
	}
	for _, args := range k.Instances() {
		if args == nil {
			break
		}
		if _, err := types.Instantiate(nil, k.Obj.Type(), args, true); err != nil {
			return Errorf(k.Decl.Name.Pos(), "%v", err)
		}
	}
	return nil
}

// terms appends the types that a constraint names.
func terms(list []types.Type, constraint types.Type) []types.Type {
	switch t := constraint.Underlying().(type) {
	case *types.Interface:
		for embedded := range t.EmbeddedTypes() {
			list = terms(list, embedded)
		}
	case *types.Union:
		for term := range t.Terms() {
			list = terms(list, term.Type())
		}
	default:
		list = appendType(list, constraint)
	}
	return list
}

func appendType(list []types.Type, t types.Type) []types.Type {
	if slices.ContainsFunc(list, func(u types.Type) bool { return types.Identical(t, u) }) {
		return list
	}
	return append(list, t)
}
