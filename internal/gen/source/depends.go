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
	var add func(obj types.Object)
	add = func(obj types.Object) {
		d, ok := p.declarationOf(obj)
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
	return p.manifest(k.Pkg, slices.Collect(maps.Values(found)))
}

// declarationOf returns the declaration or the import that holds an object.
func (p *Program) declarationOf(obj types.Object) (declaration, bool) {
	d, ok := p.files[p.Fset.File(obj.Pos())]
	if !ok || d.pkg.Module == nil || library[obj.Pkg().Path()] {
		return d, false
	}
	nodes := make([]ast.Node, 0, len(d.file.Imports)+len(d.file.Decls))
	for _, spec := range d.file.Imports {
		nodes = append(nodes, spec)
	}
	for _, decl := range d.file.Decls {
		nodes = append(nodes, decl)
	}
	i := slices.IndexFunc(nodes, func(n ast.Node) bool { return n.Pos() <= obj.Pos() && obj.Pos() < n.End() })
	if i >= 0 {
		d.node = nodes[i]
	}
	return d, i >= 0
}

var library = map[string]bool{
	Module + "kernel": true, Module + "kernel/kmath": true, Module + "reduction": true, Module + "stream": true, Module + "buffer": true,
}

func (p *Program) manifest(home *packages.Package, list []declaration) (string, error) {
	lines := make(map[string][]string)
	scanned := make(map[*token.File][]stale.Declaration)
	slices.SortFunc(list, func(a, b declaration) int { return cmp.Compare(a.node.Pos(), b.node.Pos()) })
	for _, d := range list {
		file, pkg := p.Fset.File(d.node.Pos()), d.pkg.PkgPath
		if !slices.Contains(d.pkg.GoFiles, file.Name()) {
			continue // it is the work of cgo
		}
		if scanned[file] == nil {
			text, err := os.ReadFile(file.Name())
			if err != nil {
				return "", err
			}
			scanned[file] = stale.Declarations(text)
		}
		if d.pkg.Dir == home.Dir {
			pkg = "."
		}
		i := slices.IndexFunc(scanned[file], func(s stale.Declaration) bool { return s.End > file.Offset(d.node.Pos()) })
		key := fmt.Sprintf("%s %q", pkg, filepath.Base(file.Name()))
		lines[key] = append(lines[key], scanned[file][i].Digest)
	}
	var b strings.Builder
	for _, key := range slices.Sorted(maps.Keys(lines)) {
		fmt.Fprintln(&b, strings.ReplaceAll(key, "`", `\x60`), strings.Join(lines[key], " "))
	}
	return b.String(), nil
}
