// Package clc translates Go kernels to OpenCL C 1.2 that keeps Go's meaning.
//
// A Go expression becomes a C expression that has no effects and cannot fail,
// after statements that do its calls and checks in Go's order. A function that
// can fail returns a trap code, and gives its results through pointers. Each
// function is translated once for each choice of its type arguments and of the
// memory that its slices and pointers refer to. That settles C's address spaces,
// and finds every write to a read-only parameter.
//
// Every name from Go gains an underscore, so none is a keyword or macro of C.
package clc

import (
	"fmt"
	"go/token"
	"strings"
	"unicode"

	"github.com/sluice/sluice/internal/gen/source"
)

// A Program is the OpenCL C for some kernels.
type Program struct {
	source    *source.Program
	decls     map[string]*decl
	active    map[*source.Func]bool // being translated
	names     names
	root      decl  // depends on the kernels
	current   *decl // being built
	statement int   // the bytes in the longest statement printed
}

// A decl is a declaration in C.
type decl struct {
	name, text string
	deps       []*decl
	needs      extensions // its own and its dependencies'
	fn         *signature // if it is a translated function
}

// extensions is a set of optional features of a device.
type extensions uint8

const (
	fp64 extensions = 1 << iota
	atomics64
)

// condition returns the preprocessor's test for e. Package kernel reads it from
// the line before a kernel, to refuse a device that lacks what is needed.
func (e extensions) condition() string {
	var tests []string
	if e&fp64 != 0 {
		tests = append(tests, "defined(cl_khr_fp64)")
	}
	if e&atomics64 != 0 {
		tests = append(tests, "defined(cl_khr_int64_base_atomics)")
	}
	return strings.Join(tests, " && ")
}

// NewProgram returns a program with no kernels.
func NewProgram(src *source.Program) *Program {
	return &Program{source: src, decls: make(map[string]*decl), active: make(map[*source.Func]bool), names: make(names)}
}

// declare makes the current declaration depend on the one with a key. If that
// is new, it gets a name like the one given and its text from build.
func (p *Program) declare(key, name string, build func(d *decl) string) *decl {
	parent, d := p.current, p.decls[key]
	if d == nil {
		d = &decl{name: p.names.fresh(name)}
		p.decls[key], p.current = d, d
		defer func() {
			if p.current = parent; d.text == "" {
				delete(p.decls, key)
			}
		}()
		d.text = build(d)
	}
	parent.deps = append(parent.deps, d)
	parent.needs |= d.needs
	return d
}

// refuse abandons the kernel that is being translated.
func refuse(pos token.Pos, format string, args ...any) {
	panic(source.Errorf(pos, format, args...))
}

// refusal returns what was recovered from refuse, and resumes any other panic.
func refusal(recovered any) *source.Error {
	fault, ok := recovered.(*source.Error)
	if !ok && recovered != nil {
		panic(recovered)
	}
	return fault
}

// unsupported abandons the kernel, and says what to write instead.
func unsupported(pos token.Pos, what, instead string) {
	refuse(pos, "%s is not supported in a kernel: %s", what, instead)
}

const preamble = `#ifdef __clang__
#pragma clang diagnostic ignored "-Weverything"
#endif
`

// String returns the program's source.
func (p *Program) String() string {
	var b strings.Builder
	if p.statement > 0 {
		fmt.Fprintf(&b, "#define SLUICE_STATEMENT_MAX %d\n", p.statement)
	}
	b.WriteString(preamble)
	if p.root.needs&fp64 != 0 {
		b.WriteString("#ifdef cl_khr_fp64\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#endif\n")
	}
	if p.root.needs&atomics64 != 0 {
		b.WriteString("#ifdef cl_khr_int64_base_atomics\n#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n#endif\n")
	}
	written := make(map[*decl]bool)
	for _, d := range p.root.deps {
		d.write(&b, written)
	}
	return b.String()
}

func (d *decl) write(b *strings.Builder, written map[*decl]bool) {
	if written[d] {
		return
	}
	written[d] = true
	for _, dep := range d.deps {
		dep.write(b, written)
	}
	if d.needs == 0 {
		fmt.Fprintf(b, "\n%s\n", d.text)
	} else {
		fmt.Fprintf(b, "\n#if %s\n%s\n#endif\n", d.needs.condition(), d.text)
	}
}

// names is a set of names that are in use.
type names map[string]bool

func (n names) fresh(name string) string {
	unique := name
	for i := 2; n[unique]; i++ {
		unique = fmt.Sprint(name, i)
	}
	n[unique] = true
	return unique
}

// ascii returns text as an identifier that C does not reserve.
func ascii(text string) string {
	var b strings.Builder
	for i, r := range text {
		switch {
		case r > unicode.MaxASCII:
			fmt.Fprintf(&b, "u%04x", r)
		case unicode.IsLetter(r) || unicode.IsDigit(r) && i > 0:
			b.WriteRune(r)
		case i == 0:
			b.WriteString("u_")
		default:
			b.WriteByte('_')
		}
	}
	return b.String()
}

// indent joins lines of C, indented by their braces.
func indent(lines []string) string {
	var b strings.Builder
	depth := 0
	for _, line := range lines {
		if strings.HasPrefix(line, "}") {
			depth--
		}
		b.WriteString(strings.Repeat("  ", depth) + line + "\n")
		if strings.HasSuffix(line, "{") {
			depth++
		}
	}
	return strings.TrimSuffix(b.String(), "\n")
}
