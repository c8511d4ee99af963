package gen

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/build/constraint"
	"go/format"
	"go/types"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/emit/golang"
	"github.com/sluice/sluice/internal/gen/source"
)

// names is a set of identifiers that are in use.
type names map[string]bool

func (n names) fresh(name string) string {
	unique := name
	for i := 2; n[unique]; i++ {
		unique = fmt.Sprint(name, i)
	}
	n[unique] = true
	return unique
}

// An output is a generated file in the making.
type output struct {
	*generator
	*source.File
	text    strings.Builder
	top     names // at the top level of the package
	inner   names // of the kernels' parameters, which hide any other in a constructor
	imports map[imported]bool
}

type imported struct{ path, name string }

// generate returns the output for a file, or nil if it has nothing to translate.
func (g *generator) generate(file *source.File) []byte {
	kernels, faults := g.Kernels(file)
	g.faults = append(g.faults, faults...)
	for _, name := range golang.Predeclared {
		if own := file.Pkg.Types.Scope().Lookup(name); own != nil && len(kernels) > 0 {
			g.faults = append(g.faults, source.Errorf(own.Pos(), "this hides Go's own %s, which generated code needs: rename it", name))
		}
	}
	o := &output{generator: g, File: file, top: g.topLevel(file.Pkg.Types), inner: make(names), imports: make(map[imported]bool)}
	for _, k := range kernels {
		for _, p := range k.Params {
			o.inner[p.Name()] = true
		}
		for param := range k.Obj.Signature().TypeParams().TypeParams() {
			o.inner[param.Obj().Name()] = true
		}
	}
	for _, k := range kernels {
		if err := o.kernel(k); err != nil {
			g.faults = append(g.faults, err)
		}
	}
	for _, m := range g.Methods(file) {
		o.method(m)
	}
	if o.text.Len() == 0 {
		return nil
	}
	text, err := format.Source([]byte(o.header() + o.text.String()))
	if err != nil {
		g.faults = append(g.faults, source.Errorf(file.Syntax.Package, "a bug in sluice gen: its output does not parse: %v", err))
	}
	return text
}

func (o *output) printf(format string, args ...any) { fmt.Fprintf(&o.text, format, args...) }

// qualify imports a package, under a name that nothing hides.
func (o *output) qualify(pkg *types.Package) string {
	if pkg.Path() == o.Pkg.Types.Path() {
		return ""
	}
	for name := pkg.Name(); ; name += "pkg" {
		free := !o.top[name] && !o.inner[name]
		for other := range o.imports {
			free = free && (other.name != name || other.path == pkg.Path())
		}
		if free {
			o.imports[imported{pkg.Path(), name}] = true
			return name
		}
	}
}

// sluice returns the reference to a name such as "queue.Group".
func (o *output) sluice(name string) string {
	pkg, member, _ := strings.Cut(name, ".")
	return strings.TrimPrefix(o.qualify(types.NewPackage(source.Module+pkg, pkg))+"."+member, ".")
}

func (o *output) typeName(t types.Type) string { return types.TypeString(t, o.qualify) }

// Import implements golang.File.
func (o *output) Import(pkg string) string { return o.qualify(types.NewPackage(pkg, path.Base(pkg))) }

// Declare returns a new unexported name for the top level of the package.
func (o *output) Declare(name string) string {
	if ast.IsExported(name) {
		name = "sluice" + name
	}
	for o.inner[name] {
		name += "_"
	}
	return o.top.fresh(name)
}

func (o *output) header() string {
	var b strings.Builder
	b.WriteString(source.Header + "\n\n")
	for _, comments := range o.Syntax.Comments {
		for _, c := range comments.List {
			if c.Pos() < o.Syntax.Package && constraint.IsGoBuild(c.Text) {
				b.WriteString(c.Text + "\n\n")
			}
		}
	}
	var standard, others string
	for _, i := range slices.SortedFunc(maps.Keys(o.imports), func(a, b imported) int {
		return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.name, b.name))
	}) {
		if i.name == path.Base(i.path) {
			i.name = ""
		}
		if first, _, _ := strings.Cut(i.path, "/"); strings.Contains(first, ".") {
			others += fmt.Sprintf("%s %q\n", i.name, i.path)
		} else {
			standard += fmt.Sprintf("%s %q\n", i.name, i.path)
		}
	}
	fmt.Fprintf(&b, "package %s\n\nimport (\n%s\n%s)\n\n", o.Syntax.Name.Name, standard, others)
	return b.String()
}
