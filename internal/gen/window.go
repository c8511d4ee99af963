package gen

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/gen/source"
)

// Most kernels index their buffers with a linear function of the item's index.
// For the items of a chunk that keep all those accesses in range, the host loop
// goes through windows: slices as long as the loop, which the compiler needs no
// checks for. Any other item calls the kernel's own function.

// findAccesses sets the linear accesses, unless the user's names hide those that
// the code for them needs.
func (k *kernel) findAccesses() {
	hidden := func(name string) bool { return k.Obj.Pkg().Scope().Lookup(name) != nil }
	if hidden("min") || hidden("max") || hidden("len") || slices.ContainsFunc(k.Params, func(p source.Param) bool {
		return slices.Contains([]string{"min", "max", "len", "_", "", k.Obj.Name()}, p.Name())
	}) {
		return
	}
	k.accesses, k.definitions = k.Accesses(k.argsVar, k.chunk)
	k.lo, k.hi = k.locals.fresh("lo"), k.locals.fresh("hi")
}

// distinct returns one access for each element that an item reaches.
func (k *kernel) distinct() (list []source.Access) {
	for _, a := range k.accesses {
		if !slices.ContainsFunc(list, same(a)) {
			list = append(list, a)
		}
	}
	return list
}

func same(a source.Access) func(source.Access) bool {
	return func(b source.Access) bool { return a.Buffer == b.Buffer && a.Moves == b.Moves && a.Offset == b.Offset }
}

// ahead reports whether an access adds a constant that cannot make it negative.
func ahead(a source.Access) bool { return strings.Trim(a.Offset, "0123456789") == "" }

func stays(a source.Access) bool { return !a.Moves }

// writeNarrowing narrows the items from lo up to hi to those for which an access
// that moves is in range. Whatever wraps around, none is left that is not.
func (k *kernel) writeNarrowing(a source.Access, length string) {
	if ahead(a) {
		k.printf("%s = min(%[1]s, %s)\n", k.hi, strings.TrimSuffix(length+"-"+a.Offset, "-0"))
	} else {
		k.printf("%s, %s = max(%[1]s, -(%[3]s)), min(%[2]s, %[4]s-(%[3]s))\n", k.lo, k.hi, a.Offset, length)
	}
}

// writeInside writes the function for kernel.Spec.Inside.
func (k *kernel) writeInside() {
	k.printf("func %s%s(%s *%s%s, %s %s) (%s, %s int) {\n", k.inside, k.typeParams, k.argsVar, k.args, k.typeArgs, k.chunk, k.sluice("queue.Chunk"), k.lo, k.hi)
	k.printf("%s, %s = %s.Lo, %[3]s.Hi\n", k.lo, k.hi, k.chunk)
	for _, a := range k.distinct() {
		if length := fmt.Sprintf("%s.%s.Len()", k.argsVar, a.Buffer.Name()); a.Moves {
			k.writeNarrowing(a, length)
		} else {
			k.printf("if i := %s; i < 0 || i >= %s {\nreturn 0, 0\n}\n", a.Offset, length)
		}
	}
	k.printf("return %s, %s\n}\n\n", k.lo, k.hi)
}

// writeWindowed writes the loops of a kernel that has accesses which move.
func (k *kernel) writeWindowed(windows []source.Access, uses map[types.Object]source.Use, arguments []string) {
	k.printf("%s, %s := %s.Lo, %[3]s.Hi\n", k.lo, k.hi, k.chunk)
	for _, a := range windows {
		k.writeNarrowing(a, "len("+a.Buffer.Name()+")")
	}
	j := k.locals.fresh("j")
	item := func(x string) string { return k.point([]string{x, k.chunk + ".Y", k.chunk + ".Z"}) }
	call := fmt.Sprintf("%s%s(%s)", k.Obj.Name(), k.typeArgs, strings.Join(append([]string{item(j)}, arguments...), ", "))
	if slices.ContainsFunc(windows, func(a source.Access) bool { return !ahead(a) }) {
		k.printf("for %s := %s.Lo; %[1]s < min(%[3]s, %[2]s.Hi); %[1]s++ {\n%[4]s\n}\n", j, k.chunk, k.lo, call)
	}

	k.printf("if %s < %s { // these items stay within the windows\n", k.lo, k.hi)
	unroll := k.unrollable(windows, uses)
	if unroll {
		k.printf("%s -= (%[1]s - %s) %% %d\n", k.hi, k.lo, unrolled)
	}
	names := make([]string, len(windows))
	for i, a := range windows {
		names[i] = k.locals.fresh(a.Buffer.Name() + "Window")
		first := strings.TrimSuffix(strings.Replace(k.lo+"+"+a.Offset, "+-", "-", 1), "+0")
		k.printf("%s := %s[%s:][:%s-%s]\n", names[i], a.Buffer.Name(), first, k.hi, k.lo)
	}
	if unroll {
		k.printf("for %s := 0; %[1]s < len(%s)-%d; %[1]s += %[4]d {\n", j, names[0], unrolled-1, unrolled)
		for step := range unrolled {
			body, _ := k.body("", k.throughWindows(windows, names, strings.TrimSuffix(fmt.Sprint(j, "+", step), "+0")))
			k.printf("%s\n", strings.TrimSpace(body))
		}
		k.printf("}\n")
	} else {
		header := fmt.Sprintf("for %s := range %s - %s {\n%s := %s\n_ = %[4]s", j, k.hi, k.lo, k.Index.Name(), item(k.lo+"+"+j))
		k.writeLoop(header, uses, k.throughWindows(windows, names, j))
	}
	k.printf("}\n")

	k.printf("for %s := max(%s, %s); %[1]s < %[4]s.Hi; %[1]s++ {\n%[5]s\n}\n", j, k.lo, k.hi, k.chunk, call)
}

// throughWindows returns what to write for each access that has a window.
func (k *kernel) throughWindows(windows []source.Access, names []string, index string) map[ast.Node]string {
	edits := make(map[ast.Node]string)
	for _, a := range k.accesses {
		if i := slices.IndexFunc(windows, same(a)); i >= 0 {
			edits[a.Expr] = names[i] + "[" + index + "]"
		}
	}
	return edits
}

// unrolled is how many items of a very short kernel make one turn of its loop. With one
// to a turn, its speed depends on where the linker happens to put the loop.
const unrolled = 4

// unrollable reports whether the kernel is one short assignment, which needs its index
// only for its windows.
func (k *kernel) unrollable(windows []source.Access, uses map[types.Object]source.Use) bool {
	if len(k.Decl.Body.List) != 1 || len(windows) > 3 {
		return false
	}
	s, ok := k.Decl.Body.List[0].(*ast.AssignStmt)
	edits := k.throughWindows(windows, make([]string, len(windows)), "")
	ast.Inspect(k.Decl.Body, func(node ast.Node) bool {
		if id, isName := node.(*ast.Ident); isName {
			used := k.Info().Uses[id]
			ok = ok && used != k.Index && uses[used]&source.Changed == 0
		}
		return edits[node] == ""
	})
	return ok && s.Tok != token.DEFINE
}

// keepAlive returns statements that use the variables which s defines.
func keepAlive(s *ast.AssignStmt) (text string) {
	for _, left := range s.Lhs {
		if name := left.(*ast.Ident).Name; name != "_" {
			text += "; _ = " + name
		}
	}
	return text
}
