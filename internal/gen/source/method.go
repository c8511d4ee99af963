package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// A Method is one that a ready-made command needs, in order to run on a device.
type Method struct {
	Receiver types.Type
	Obj      *types.Func
	Use      token.Pos // of the first command that does
}

// wanted lists the methods of the ready-made commands' type parameters, by the name of the parameter.
// The tests of packages reduction and algorithm fail on devices if one is renamed.
var wanted = map[string][]string{"Op": {"Combine", "From"}, "P": {"Keep"}}

// Methods returns those that the commands in a file need.
func (p *Program) Methods(file *File) (list []Method) {
	info := file.Pkg.TypesInfo
	for node := range ast.Preorder(file.Syntax) {
		id, _ := node.(*ast.Ident)
		command, ok := info.Uses[id].(*types.Func)
		if !ok || !isCommand(command) {
			continue
		}
		for i, receiver := range slices.Collect(info.Instances[id].TypeArgs.Types()) {
			for _, name := range wanted[command.Signature().TypeParams().At(i).Obj().Name()] {
				obj, _, _ := types.LookupFieldOrMethod(receiver, true, nil, name)
				fn, ok := obj.(*types.Func)
				if ok && !slices.ContainsFunc(list, func(m Method) bool { return m.Obj.Name() == name && types.Identical(m.Receiver, receiver) }) {
					list = append(list, Method{types.Unalias(receiver), fn, id.Pos()})
				}
			}
		}
	}
	return list
}

func isCommand(fn *types.Func) bool {
	if fn.Pkg() == nil || fn.Pkg().Path() != Module+"reduction" && fn.Pkg().Path() != Module+"algorithm" {
		return false
	}
	results := fn.Signature().Results()
	return results.Len() == 1 && Describe(results.At(0).Type()) == "queue.Group"
}

// Nameable reports whether code at the top level of a package can write a type.
func Nameable(t types.Type, pkg *types.Package) bool {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		obj := t.Obj()
		if obj.Parent() != obj.Pkg().Scope() || !obj.Exported() && obj.Pkg().Path() != pkg.Path() {
			return false
		}
		return !slices.ContainsFunc(slices.Collect(t.TypeArgs().Types()), func(arg types.Type) bool { return !Nameable(arg, pkg) })
	case *types.Array:
		return Nameable(t.Elem(), pkg)
	case *types.Basic:
		return true
	}
	return false
}

// MethodManifest is [Program.Manifest] for a method that a file needs.
func (p *Program) MethodManifest(file *File, m Method, funcs []*Func) (string, error) {
	return p.Manifest(&Kernel{Func: &Func{Pkg: file.Pkg}, named: []types.Object{m.Receiver.(*types.Named).Obj(), m.Obj}}, funcs)
}
