// Package clc prints a kernel as OpenCL C 1.2.
//
// The function has these parameters, as in calling convention 1. For each argument:
// a value itself; the allocation that a buffer lies in, and its offset and length in elements; an
// image's allocation, offset, width, height and pitch; the same for a window, and then its
// depth and slice pitch; or a stream. Then come those of the reducers, the range's size
// in three dimensions, and the two of a driver.TrapArg.
package clc

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/emit/simt"
	"github.com/sluice/sluice/internal/emit/text"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/wire"
)

// Options choose among the forms of a kernel.
type Options struct {
	// Omit reports whether a check is known to pass. It may be nil.
	Omit func(check *kir.Instr) bool
	// Reducers returns the code that package reduction has for a kernel's reducers. That
	// defines the macros and the functions which its documentation gives.
	Reducers func([]Reducer) string
}

// A Reducer holds the names of a reducer, of the type of its values, and of the
// function that combines two.
type Reducer struct{ Name, Type, Operator string }

// A program is a Program in the making.
type program struct {
	simt.Program
	kernel    *kir.Kernel
	decls     []string
	declared  map[string]bool
	tables    map[*kir.Memory]string
	statement int // the bytes in the longest one that is printed
}

// Print returns the program for a kernel.
func Print(k *kir.Kernel, options Options) *simt.Program {
	k = simt.Prepare(k, options.Omit)
	p := &program{kernel: k, declared: make(map[string]bool), tables: make(map[*kir.Memory]string)}
	p.Entry, p.Each = "go_"+k.Name, 1
	var reducers []Reducer
	for i, m := range k.Reducers() {
		reducers = append(reducers, p.reducer(i, m))
	}
	if reducers != nil {
		p.decls = append(p.decls, options.Reducers(reducers))
	}
	entry := p.entry()
	p.Source = p.preamble() + strings.Join(append(p.decls, entry), "\n")
	return &p.Program
}

func (p *program) preamble() string {
	lines := text.Lines{
		"#pragma OPENCL FP_CONTRACT OFF",
		"#ifdef __clang__", `#pragma clang diagnostic ignored "-Weverything"`, "#define rarely(x) __builtin_expect(x, 0)",
		"#else", "#define rarely(x) (x)", "#endif",
	}
	if p.Float64 {
		lines.Printf("#pragma OPENCL EXTENSION cl_khr_fp64 : enable")
	}
	if p.Atomics64 {
		lines.Printf("#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable")
	}
	if slices.ContainsFunc(p.kernel.Args, func(m *kir.Memory) bool { return m.Space == kir.Stream }) {
		lines.Printf("#define SLUICE_STATEMENT_MAX %d\n%s", max(p.statement, 1), wire.OpenCL)
	}
	return lines.String() + "\n"
}

// declare adds a declaration, unless one of that name has been added. What it needs
// comes before it.
func (p *program) declare(name string, source func() string) string {
	if !p.declared[name] {
		p.declared[name] = true
		declaration := source()
		p.decls = append(p.decls, declaration)
	}
	return name
}

// entry returns the function that a device launches.
func (p *program) entry() string {
	k, f := p.kernel, p.newFunction(&p.kernel.Func)
	var params []string
	for _, m := range k.Args {
		if !m.Space.Reduces() {
			params = append(params, f.parameter(m))
		}
	}
	reduces := len(k.Reducers()) > 0
	if reduces {
		params = append(params, "SLUICE_REDUCERS")
	}
	params = append(params, "long size0, long size1, long size2, global uint *traps, uint slot")
	f.declareMemories()
	head := f.lines
	body := f.body()
	if f.skipping != nil && f.traps {
		head.Printf("local uint failures[2];")
	}

	attribute := ""
	switch {
	case reduces:
		body = slices.Concat(text.Lines{"SLUICE_BEGIN {"}, body, text.Lines{"} SLUICE_END"})
	case k.Dims > 0 && !k.Grouped():
		body = p.guard(body)
	}
	if k.Grouped() {
		attribute = fmt.Sprintf("__attribute__((reqd_work_group_size(%d, %d, %d)))\n", k.Group[0], k.Group[1], k.Group[2])
	}
	signature := fmt.Sprintf("%skernel void %s(\n\t\t%s) {", attribute, p.Entry, strings.Join(params, ",\n\t\t"))
	return slices.Concat(text.Lines{signature}, head, body, text.Lines{"}"}).String()
}

// guard runs a body only for the items of the range, which may have been rounded up.
func (p *program) guard(body text.Lines) (lines text.Lines) {
	var inRange, wholeGroup []string
	for d := range p.kernel.Dims {
		inRange = append(inRange, fmt.Sprintf("get_global_id(%d) < size%[1]d", d))
		wholeGroup = append(wholeGroup, fmt.Sprintf("(get_group_id(%d) + 1) * get_local_size(%[1]d) <= size%[1]d", d))
	}
	const short = 200 // instructions
	if p.Sites.Len() == 0 && kir.Count(p.kernel.Body) <= short {
		// A copy for whole groups lets a processor's driver use vector instructions without
		// masks. On a GPU it only makes a short kernel slower.
		again := p.newFunction(&p.kernel.Func)
		again.labels = "again"
		again.declareMemories()
		lines.Printf("#if !defined(__NV_CL_C_VERSION) && !defined(__NVPTX__)")
		lines.Printf("if (%s) {", strings.Join(wholeGroup, " && "))
		lines = append(append(lines, again.body()...), "return;", "}", "#endif")
	}
	lines.Printf("if (!(%s)) return;", strings.Join(inRange, " && "))
	return append(lines, body...)
}
