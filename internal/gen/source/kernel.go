package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// Module is the import path under which the public packages lie.
const Module = "github.com/sluice/sluice/"

// A Kernel is a function that has the directive.
type Kernel struct {
	*Func
	Constructor string
	Unchecked   bool
	Index       *types.Var     // the first parameter, or nil for a single task
	Dims        int            // zero for a single task
	Group       []int          // the size of a work-group, if Index is one
	Params      []Param        // all but Index
	Types       [][]types.Type // the list for each type parameter
	named       []types.Object // by the directive
}

// A Param is a parameter of a kernel that the caller supplies.
type Param struct {
	*types.Var
	Role Role
	Elem types.Type // of a buffer, an image, a window or a reducer
}

// A Role is what a type means to a kernel.
type Role struct {
	Kind   Kind
	Access string // the method that declares a buffer, an image or a window to a command
	Dims   int
}

// ReadOnly reports whether the role is that of memory which must not change.
func (r Role) ReadOnly() bool { return r.Access == "Read" }

// Kind is a class of Role.
type Kind uint8

// The kinds of role.
const (
	Value Kind = iota
	Index
	Group
	Buffer
	Image
	Window
	Printer
	Reducer
)

var roles = map[string]Role{
	"kernel.Index":           {Kind: Index, Dims: 1},
	"kernel.Index2":          {Kind: Index, Dims: 2},
	"kernel.Index3":          {Kind: Index, Dims: 3},
	"kernel.Group":           {Kind: Group, Dims: 1},
	"kernel.Group2":          {Kind: Group, Dims: 2},
	"kernel.Group3":          {Kind: Group, Dims: 3},
	"kernel.In":              {Kind: Buffer, Access: "Read"},
	"kernel.Out":             {Kind: Buffer, Access: "Write"},
	"kernel.InOut":           {Kind: Buffer, Access: "ReadWrite"},
	"kernel.Overwrite":       {Kind: Buffer, Access: "Overwrite"},
	"kernel.ImageIn":         {Kind: Image, Access: "Read"},
	"kernel.ImageOut":        {Kind: Image, Access: "Write"},
	"kernel.ImageOverwrite":  {Kind: Image, Access: "Overwrite"},
	"kernel.WindowIn":        {Kind: Window, Access: "Read"},
	"kernel.WindowOut":       {Kind: Window, Access: "Write"},
	"kernel.WindowOverwrite": {Kind: Window, Access: "Overwrite"},
	"stream.Printer":         {Kind: Printer},
}

// Name returns the qualified name of a package-level object, without [Module].
func Name(obj types.Object) string {
	if obj.Pkg() == nil {
		return obj.Name()
	}
	return strings.TrimPrefix(obj.Pkg().Path(), Module) + "." + obj.Name()
}

// RoleOf returns the role of a type, and its element type if it has one.
func RoleOf(t types.Type) (Role, types.Type) {
	switch t := t.(type) {
	case *types.Alias:
		if role, ok := roles[Name(t.Obj())]; ok {
			return role, nil
		}
		return RoleOf(t.Rhs())
	case *types.Pointer:
		if r := reducer(t); r != nil {
			return Role{Kind: Reducer}, r.TypeArgs().At(0)
		}
	case *types.Named:
		role := roles[Name(t.Obj())]
		if role.Kind != Value && t.TypeArgs().Len() > 0 {
			return role, t.TypeArgs().At(0)
		}
		return role, nil
	}
	return Role{}, nil
}

// reducer returns the reduction.Var or Array that t points to, or nil.
func reducer(t *types.Pointer) *types.Named {
	if named, ok := types.Unalias(t.Elem()).(*types.Named); ok {
		if name := Name(named.Obj()); name == "reduction.Var" || name == "reduction.Array" {
			return named
		}
	}
	return nil
}

// Operator returns the operator of a reducer's type, and whether that is an Array.
func Operator(t types.Type) (op types.Type, isArray bool) {
	r := reducer(t.Underlying().(*types.Pointer))
	return r.TypeArgs().At(1), r.Obj().Name() == "Array"
}

// Reduces reports whether the kernel has a reducer.
func (k *Kernel) Reduces() bool {
	return slices.ContainsFunc(k.Params, func(p Param) bool { return p.Role.Kind == Reducer })
}

// Kernels returns the kernels of a file that are well declared, and the faults
// of the others.
func (p *Program) Kernels(file *File) (kernels []*Kernel, faults []*Error) {
	owners := make(map[*ast.CommentGroup]*Func)
	for _, decl := range file.Syntax.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok {
			obj, _ := file.Pkg.TypesInfo.Defs[fn.Name].(*types.Func)
			owners[fn.Doc] = p.funcs[obj]
		}
	}
	for _, comments := range file.Syntax.Comments {
		d, err := findDirective(comments)
		if d != nil {
			k := &Kernel{Func: owners[comments]}
			if err = k.read(d); err == nil {
				kernels = append(kernels, k)
			}
		}
		if err != nil {
			faults = append(faults, err)
		}
	}
	return kernels, faults
}

func (k *Kernel) read(d *ast.Directive) *Error {
	if k.Func == nil {
		return Errorf(d.Pos(), "this directive marks nothing: put it directly above a function that has a body")
	}
	if err := k.Check(); err != nil {
		return err
	}
	if err := k.readSignature(); err != nil {
		return err
	}
	if err := k.readOptions(d); err != nil {
		return err
	}
	return k.listTypes()
}

func (k *Kernel) readSignature() *Error {
	sig := k.Obj.Signature()
	switch {
	case sig.Recv() != nil:
		return Errorf(k.Decl.Recv.Pos(), "a method cannot be a kernel: write a function that takes the receiver as a parameter")
	case sig.Results().Len() > 0:
		return Errorf(k.Decl.Type.Results.Pos(), "a kernel cannot return results: write them to a kernel.Out parameter")
	}
	for i := range sig.Params().Len() {
		p := Param{Var: sig.Params().At(i)}
		p.Role, p.Elem = RoleOf(p.Type())
		switch {
		case i == 0 && (p.Role.Kind == Index || p.Role.Kind == Group):
			k.Index, k.Dims = p.Var, p.Role.Dims
			continue
		case p.Role.Kind == Index || p.Role.Kind == Group:
			return Errorf(p.Pos(), "a %s must be the kernel's first parameter: use Index2 or Index3 for more dimensions, and int for a plain value",
				Describe(p.Type()))
		case i == 0 && p.Type() == types.Typ[types.Int]: // both meanings would give the same constructor
			return Errorf(p.Pos(), "a plain int cannot come first: write kernel.Index for a kernel that runs for each item, or move it back in one that runs once")
		case p.Role.Kind == Value:
			if err := checkValue(p.Pos(), p.Type()); err != nil {
				return err
			}
		}
		k.Params = append(k.Params, p)
	}
	return nil
}

func checkValue(pos token.Pos, t types.Type) *Error {
	if reducer(types.NewPointer(t)) != nil {
		return Errorf(pos, "a reducer cannot be copied: write *%s", Describe(t))
	}
	switch u := t.Underlying().(type) {
	case *types.Slice:
		return Errorf(pos, "a parameter of type %s does not say what the kernel does to it: use kernel.In[%s], Out, InOut or Overwrite",
			Describe(t), Describe(u.Elem()))
	case *types.Pointer:
		if named, ok := types.Unalias(u.Elem()).(*types.Named); ok && Name(named.Obj()) == "buffer.Window" {
			return Errorf(pos, "a parameter of type %s does not say what the kernel does to it: use kernel.WindowIn[%s], WindowOut or WindowOverwrite",
				Describe(t), Describe(named.TypeArgs().At(0)))
		}
		return Errorf(pos, "a kernel cannot take a pointer: pass the value, or a kernel.InOut[%s] of one element", Describe(u.Elem()))
	}
	return nil
}

// Instances returns every choice of the kernel's type arguments. A kernel that
// is not generic has one, which is empty.
func (k *Kernel) Instances() [][]types.Type {
	choices := [][]types.Type{nil}
	for _, list := range k.Types {
		var longer [][]types.Type
		for _, choice := range choices {
			for _, t := range list {
				longer = append(longer, append(choice[:len(choice):len(choice)], t))
			}
		}
		choices = longer
	}
	return choices
}

// Phase reports whether a loop is over the items of a work-group.
func Phase(info *types.Info, loop *ast.RangeStmt) bool {
	call, ok := ast.Unparen(loop.X).(*ast.CallExpr)
	if !ok {
		return false
	}
	method, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr)
	if !ok || method.Sel.Name != "Items" {
		return false
	}
	role, _ := RoleOf(info.TypeOf(method.X))
	return role.Kind == Group
}
