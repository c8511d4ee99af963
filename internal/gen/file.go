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
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice/sluice/internal/gen/clc"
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
	text     strings.Builder
	top      names // at the top level of the package
	inner    names // inside the file's kernels, where they hide any other
	imports  map[imported]bool
	programs []program
	common   program // of all the kernels that need none of their own
}

type imported struct{ path, name string }

// A program is OpenCL C, and the name of the constant that holds it.
type program struct {
	*clc.Program
	name string
}

// generate returns the output for a file, or nil if it has no kernels.
func (g *generator) generate(file *source.File) []byte {
	kernels, faults := g.Kernels(file)
	if g.faults = append(g.faults, faults...); len(kernels) == 0 {
		return nil
	}
	o := &output{generator: g, File: file, top: g.topLevel(file.Pkg.Types), inner: make(names), imports: make(map[imported]bool)}
	for _, k := range kernels {
		o.survey(k)
	}
	for _, k := range kernels {
		if err := o.kernel(k); err != nil {
			g.faults = append(g.faults, err)
		}
	}
	for _, p := range o.programs {
		o.printf("const %s = `%s`\n\n", p.name, p)
	}
	text, err := format.Source([]byte(o.header() + o.text.String()))
	if err != nil {
		g.faults = append(g.faults, source.Errorf(file.Syntax.Package, "a bug in sluice gen: its output does not parse: %v", err))
	}
	return text
}

func (o *output) printf(format string, args ...any) { fmt.Fprintf(&o.text, format, args...) }

// survey notes the names that a kernel declares, and the imports of its body.
func (o *output) survey(k *source.Kernel) {
	for node := range ast.Preorder(k.Decl) {
		if id, ok := node.(*ast.Ident); ok && k.Info().Defs[id] != nil {
			o.inner[id.Name] = true
		}
	}
	var visit func(ast.Node) bool
	visit = func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.SelectorExpr:
			ast.Inspect(n.X, visit)
			return false
		case *ast.Ident:
			switch obj := k.Info().Uses[n].(type) {
			case nil:
			case *types.PkgName:
				o.imports[imported{obj.Imported().Path(), obj.Name()}] = true
			default:
				if pkg := obj.Pkg(); pkg != nil && pkg != o.Pkg.Types && obj.Parent() == pkg.Scope() {
					o.imports[imported{pkg.Path(), "."}] = true
				}
			}
		}
		return true
	}
	ast.Inspect(k.Decl.Body, visit)
}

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

// programFor returns the program to add a kernel to. Package reduction takes a
// program's reducers to be those of one kernel.
func (o *output) programFor(k *source.Kernel) program {
	if k.Reduces() {
		return o.newProgram(k.Obj.Name())
	}
	if o.common.Program == nil {
		stem := filepath.Base(o.Path)
		stem = stem[:strings.IndexFunc(stem, func(r rune) bool { return !unicode.IsLetter(r) })]
		o.common = o.newProgram(cmp.Or(stem, "kernels"))
	}
	return o.common
}

func (o *output) newProgram(name string) program {
	p := program{clc.NewProgram(o.Program), o.declare(name + "OpenCL")}
	o.programs = append(o.programs, p)
	return p
}

// declare returns a new unexported name for the top level of the package.
func (o *output) declare(name string) string {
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
