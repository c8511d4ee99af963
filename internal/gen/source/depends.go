package source

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/sluice/sluice/internal/stale"
)

// A declaration is one at the top level of a file.
type declaration struct {
	node ast.Node
	file *ast.File
	pkg  *packages.Package
}

// Manifest returns, in the form of package stale, the declarations that a kernel is
// made from: the functions given, and all that they and its directive name. It leaves
// out the standard library and Sluice's own, whose meaning does not change.
func (p *Program) Manifest(k *Kernel, funcs []*Func) (string, error) {
	found := make(map[ast.Node]declaration)
	hidable := make(map[string]bool) // the names that a new function could take over
	var add func(obj types.Object)
	add = func(obj types.Object) {
		d, ok := p.declarationOf(obj)
		if fn, isFunc := obj.(*types.Func); ok && isFunc && p.Func(fn) != nil && fn.Signature().Recv() != nil ||
			obj.Parent() == types.Universe && slices.Contains(hidableBuiltins, obj.Name()) {
			hidable[obj.Name()] = true
		}
		if _, seen := found[d.node]; !ok || seen {
			return
		}
		found[d.node] = d
		for node := range ast.Preorder(d.node) {
			if id, ok := node.(*ast.Ident); ok && d.pkg.TypesInfo.Uses[id] != nil {
				add(d.pkg.TypesInfo.Uses[id])
			}
		}
	}
	for _, obj := range k.named {
		add(obj)
	}
	for _, fn := range funcs {
		add(fn.Obj)
	}
	return p.manifest(k.Pkg, slices.Collect(maps.Values(found)), slices.Sorted(maps.Keys(hidable)))
}

// hidableBuiltins lists those that a package can declare again, and still build with its generated files.
var hidableBuiltins = []string{"min", "max", "copy", "complex", "real", "imag"}

// declarationOf returns the declaration or the import that holds an object.
func (p *Program) declarationOf(obj types.Object) (declaration, bool) {
	d, ok := p.files[p.Fset.File(obj.Pos())]
	if !ok || d.pkg.Module == nil || library[obj.Pkg().Path()] {
		return d, false
	}
	if d.node = around(d.file.Imports, obj.Pos()); d.node == nil {
		d.node = around(d.file.Decls, obj.Pos())
	}
	return d, d.node != nil
}

// around returns the node that holds a position, or nil.
func around[N ast.Node](nodes []N, pos token.Pos) ast.Node {
	i, _ := slices.BinarySearchFunc(nodes, pos, func(n N, pos token.Pos) int { return cmp.Compare(n.End()-1, pos) })
	if i == len(nodes) || pos < nodes[i].Pos() {
		return nil
	}
	return nodes[i]
}

var library = map[string]bool{
	Module + "kernel": true, Module + "kernel/kmath": true, Module + "reduction": true, Module + "stream": true, Module + "buffer": true,
}

func (p *Program) manifest(home *packages.Package, list []declaration, hidable []string) (string, error) {
	lines := make(map[string][]string)
	slices.SortFunc(list, func(a, b declaration) int { return cmp.Compare(a.node.Pos(), b.node.Pos()) })
	for _, d := range list {
		at, pkg := p.Fset.PositionFor(d.node.Pos(), false), d.pkg.PkgPath
		if !slices.Contains(d.pkg.GoFiles, at.Filename) { // cgo has rewritten the file, or made it
			if at = p.Fset.Position(d.node.Pos()); !slices.Contains(d.pkg.GoFiles, at.Filename) {
				continue
			}
		}
		digests, err := p.digestsAt(at)
		if err != nil {
			return "", err
		}
		if d.pkg.Dir == home.Dir {
			pkg = "."
		}
		key := fmt.Sprintf("%s %q", pkg, filepath.Base(at.Filename))
		lines[key] = append(lines[key], digests...)
		if key = pkg + ` ""`; lines[key] == nil {
			for _, name := range hidable {
				lines[key] = append(lines[key], fmt.Sprint(name, "=", p.funcsIn(d.pkg.Dir)[name]))
			}
		}
	}
	var b strings.Builder
	for _, key := range slices.Sorted(maps.Keys(lines)) {
		fmt.Fprintln(&b, strings.ReplaceAll(key, "`", `\x60`), strings.Join(lines[key], " "))
	}
	return b.String(), nil
}

// digestsAt returns those of the declarations that start on a line.
func (p *Program) digestsAt(at token.Position) ([]string, error) {
	if p.digests[at.Filename] == nil {
		text, err := os.ReadFile(at.Filename)
		if err != nil {
			return nil, err
		}
		p.digests[at.Filename] = make(map[int][]string)
		for _, d := range stale.Declarations(text) {
			p.digests[at.Filename][d.Line] = append(p.digests[at.Filename][d.Line], d.Digest)
		}
	}
	return p.digests[at.Filename][at.Line], nil
}

func (p *Program) funcsIn(dir string) map[string]int {
	if p.counts[dir] == nil {
		p.counts[dir] = stale.Funcs(dir)
	}
	return p.counts[dir]
}
