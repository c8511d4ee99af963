package gen

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/gen/source"
)

// namesInUse returns the names that generated code must not hide.
func (k *kernel) namesInUse() names {
	used := maps.Clone(k.top)
	for node := range ast.Preorder(k.Decl) {
		if id, ok := node.(*ast.Ident); ok {
			used[id.Name] = true
		}
	}
	return used
}

// writeHost writes the function that runs a chunk of the range. The kernel's
// body is copied into its loop, because few kernels are small enough to inline.
func (k *kernel) writeHost() {
	args, reducers, chunk := k.argsVar, k.locals.fresh("reducers"), k.chunk
	params := fmt.Sprintf("%s *%s%s", args, k.args, k.typeArgs)
	if k.Reduces() {
		params += fmt.Sprintf(", %s *%s%s", reducers, k.reducers, k.typeArgs)
	}
	var signature []string
	for v := range k.Obj.Signature().Params().Variables() {
		signature = append(signature, k.typeName(v.Type()))
	}
	check := fmt.Sprintf("// If this does not compile, run go generate.\nvar _ func(%s) = %s%s\n\n", strings.Join(signature, ", "), k.Obj.Name(), k.typeArgs)
	if k.typeArgs == "" {
		k.printf("%s", check)
		check = ""
	}
	k.printf("func %s%s(%s, %s %s) {\n%s", k.host, k.typeParams, params, chunk, k.sluice("queue.Chunk"), check)
	uses, windows := k.Uses(), slices.DeleteFunc(k.distinct(), stays)
	arguments := k.writeArguments(reducers, func(p source.Param) bool { return uses[p.Var] != 0 || len(windows) > 0 })
	if len(windows) > 0 {
		k.writeWindowed(windows, uses, arguments)
	} else {
		k.writeLoop(k.loop()+" {", uses, nil)
	}
	k.printf("}\n\n")
}

// writeArguments declares the parameters that are needed. If one hides a name
// that the type of another could need, they are declared together.
func (k *kernel) writeArguments(reducers string, needed func(source.Param) bool) (declared []string) {
	var values []string
	for _, p := range k.Params {
		holder := k.argsVar
		if p.Role.Kind == source.Reducer {
			holder = reducers
		}
		if needed(p) {
			declared, values = append(declared, p.Name()), append(values, fmt.Sprintf(k.supply(p).open, holder+"."+p.Name()))
		}
	}
	if slices.ContainsFunc(declared, func(name string) bool {
		return isType(k.Obj.Pkg().Scope().Lookup(name)) || isType(types.Universe.Lookup(name))
	}) {
		k.printf("%s := %s\n", strings.Join(declared, ", "), strings.Join(values, ",\n"))
		return declared
	}
	for i, name := range declared {
		k.printf("%s := %s\n", name, values[i])
	}
	return declared
}

func isType(obj types.Object) bool {
	_, ok := obj.(*types.TypeName)
	return ok
}

// writeLoop writes the kernel's body after a header, with some expressions replaced.
func (k *kernel) writeLoop(header string, uses map[types.Object]source.Use, edits map[ast.Node]string) {
	label := k.locals.fresh("items")
	body, labeled := k.body(label, edits)
	if labeled {
		k.printf("%s:\n", label)
	}
	k.printf("%s\n", header)
	for v := range k.Obj.Signature().Params().Variables() {
		if uses[v]&source.Changed != 0 { // each item has its own
			k.printf("%s := %[1]s\n_ = %[1]s\n", v.Name())
		}
	}
	k.printf("%s\n}\n", strings.TrimSpace(body))
}

// loop returns the header of the loop over a chunk.
func (k *kernel) loop() string {
	args, chunk := k.argsVar, k.chunk
	if k.Index == nil {
		return "for range 1"
	}
	name := k.Index.Name()
	if name == "" || name == "_" {
		name = k.locals.fresh("index")
	}
	x, at, condition := name, []string{chunk + ".Lo", chunk + ".Y", chunk + ".Z"}, " < "+chunk+".Hi"
	if k.Group != nil && k.Reduces() { // the chunk counts items, and gets the groups that start in it
		for d, n := range k.Group {
			if d == 0 {
				at[d], condition = fmt.Sprintf("(%s + %d) / %d", at[d], n-1, n), fmt.Sprintf("*%d%s", n, condition)
			} else {
				at[d], condition = fmt.Sprintf("%s / %d", at[d], n), fmt.Sprintf("%s && %s%%%d == 0", condition, at[d], n)
			}
		}
	}
	first := k.point(at)
	if k.Group != nil {
		first = fmt.Sprintf("%s{ID: %s, Count: %s.%s, Size: %s}", k.typeName(k.Index.Type()), first, args, k.count, k.point(k.groupSize()))
		x += ".ID"
	}
	if k.Dims > 1 {
		x += ".X"
	}
	if x != name {
		first = "(" + first + ")"
	}
	return fmt.Sprintf("for %s := %s; %s%s; %[3]s++", name, first, x, condition)
}

// body returns the kernel's statements as those of a loop, and whether they need
// its label.
func (k *kernel) body(label string, edits map[ast.Node]string) (text string, labeled bool) {
	var b strings.Builder
	file := k.Fset.File(k.Decl.Pos())
	at := k.Decl.Body.Lbrace + 1
	replace := func(from, to token.Pos, with string) {
		b.Write(k.Text[file.Offset(at):file.Offset(from)])
		b.WriteString(with)
		at = to
	}
	var open []ast.Node
	ast.Inspect(k.Decl.Body, func(node ast.Node) bool {
		if node == nil {
			if loop, ok := open[len(open)-1].(*ast.RangeStmt); ok && source.Phase(k.Info(), loop) {
				replace(loop.End(), loop.End(), strings.Repeat("\n}", k.Dims-1))
			}
			if s, ok := open[len(open)-1].(*ast.AssignStmt); ok && edits != nil && slices.Contains(k.definitions, s) {
				replace(s.End(), s.End(), keepAlive(s))
			}
			open = open[:len(open)-1]
			return true
		}
		if with, ok := edits[node]; ok {
			replace(node.Pos(), node.End(), with)
			return false
		}
		switch n := node.(type) {
		case *ast.ReturnStmt:
			replace(n.Pos(), n.End(), "continue "+label)
			labeled = true
		case *ast.RangeStmt:
			if source.Phase(k.Info(), n) {
				replace(n.Pos(), n.Body.Lbrace, k.phase(n))
			}
		}
		open = append(open, node)
		return true
	})
	replace(k.Decl.Body.Rbrace, k.Decl.Body.Rbrace, "")
	return b.String(), labeled
}

// phase returns the headers of the loops over a work-group's items.
func (k *kernel) phase(loop *ast.RangeStmt) string {
	var name string
	if id, ok := loop.Key.(*ast.Ident); ok && id.Name != "_" {
		name = id.Name
	} else {
		name = k.locals.fresh("item")
	}
	if k.Dims == 1 {
		return fmt.Sprintf("for %s := 0; %[1]s < %d; %[1]s++ ", name, k.Group[0])
	}
	var loops []string
	for d, n := range slices.Backward(k.Group) {
		x := name + "." + "XYZ"[d:d+1]
		first := x + " = 0"
		if loops == nil {
			first = fmt.Sprintf("%s := (%s{})", name, k.indexType())
		}
		loops = append(loops, fmt.Sprintf("for %s; %s < %d; %[2]s++ ", first, x, n))
	}
	return strings.Join(loops, "{\n")
}
