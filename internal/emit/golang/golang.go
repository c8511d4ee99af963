// Package golang prints a kernel as portable Go, for "sluice gen" to put in a file.
package golang

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/emit/cpu"
	"github.com/sluice/sluice/internal/emit/text"
	"github.com/sluice/sluice/internal/kir"
)

const (
	abiPath   = "github.com/sluice/sluice/kernel/abi"
	kmathPath = "github.com/sluice/sluice/kernel/kmath"
)

// A File is the file that code is printed for.
type File interface {
	// Import imports a package, and returns the name for it.
	Import(path string) string
	// Declare returns a new name, like the one given, for the top level.
	Declare(name string) string
}

type printer struct {
	file   File
	kernel *kir.Kernel
	values *text.Values
	lines  text.Lines
	views  map[*kir.Memory][]kir.Type
	names  map[view]string
	tables text.Lines
}

// A view is a memory as a slice or an array of one type.
type view struct {
	memory *kir.Memory
	typ    kir.Type
}

// Source returns the declaration of a function that runs a tile of k, and those of its tables.
func Source(k *kir.Kernel, name string, file File) string {
	k = cpu.Lower(k, math.MaxInt64)
	p := printer{file: file, kernel: k, values: text.NewValues(&k.Func), views: k.Views(), names: make(map[view]string)}
	p.lines.Printf("func %s(c %s) error {", name, p.qualify(abiPath, "Call"))
	for i, param := range k.Params {
		if p.values.Used(param) {
			p.values.Bind(param, []string{"x0", "x1", "y0", "y1", "z"}[i])
			p.lines.Printf("%s := c.Corner(%d)", p.values.Of(param), i)
		}
	}
	for _, m := range k.Memories() {
		for _, t := range p.views[m] {
			p.declare(name, view{m, t})
		}
	}
	p.list(k.Body)
	p.lines.Printf("return nil")
	p.lines.Printf("}")
	return p.lines.String() + "\n" + p.tables.String()
}

func (p *printer) qualify(path, name string) string { return p.file.Import(path) + "." + name }

func (p *printer) declare(function string, v view) {
	m := v.memory
	name := fmt.Sprintf("m%d_%s", len(p.names), text.Identifier(m.Name))
	switch m.Space {
	case kir.Table:
		var data []string
		for _, in := range m.Data {
			data = append(data, p.literal(in))
		}
		name = p.file.Declare(function + "Table")
		p.tables.Printf("var %s = [...]%s{%s}\n", name, typeNames[v.typ], strings.Join(data, ", "))
	case kir.Private, kir.Local:
		p.lines.Printf("var %s %s", name, v.array())
	default:
		p.lines.Printf("%s := %s[%s](&c, %d)", name, p.qualify(abiPath, "Memory"), typeNames[v.typ], slices.Index(p.kernel.Args, m))
	}
	p.names[v] = name
}

func (v view) array() string {
	return fmt.Sprintf("[%d]%s", v.memory.Size/v.typ.Size(), typeNames[v.typ])
}

func (p *printer) list(list []*kir.Instr) {
	for _, in := range list {
		switch {
		case in.Op.Nests():
			p.construct(in)
		case in.Op.Checks():
			p.check(in)
		case in.Op == kir.Call:
			p.call(in)
		case in.Op == kir.Result:
			p.values.Bind(in, fmt.Sprint(p.values.Of(in.Args[0]), "_", in.Aux))
		case in.Type == kir.Void:
			p.statement(in)
		case !p.values.Used(in):
			p.lines.Printf("_ = %s", p.expression(in))
		default:
			if expression := p.expression(in); !p.values.Fold(in, expression) {
				p.lines.Printf("%s := %s", p.values.Name(in), text.Bare(expression))
			}
		}
	}
}

func (p *printer) statement(in *kir.Instr) {
	switch in.Op {
	case kir.Set:
		p.lines.Printf("%s = %s", p.operand(in.Args[0]), p.bare(in.Args[1]))
	case kir.Store:
		p.lines.Printf("%s = %s", p.element(in), p.bare(in.Args[1]))
	case kir.Zero:
		for _, t := range p.views[in.Mem] {
			p.lines.Printf("%s = %s{}", p.names[view{in.Mem, t}], view{in.Mem, t}.array())
		}
	case kir.Print:
		p.lines.Printf("c.Printer(%d).%s(%s)", slices.Index(p.kernel.Args, in.Mem), []string{"Print", "Println"}[in.Aux], p.operands(in.Args))
	case kir.Break:
		p.lines.Printf("break %s", p.values.Of(in.Args[0]))
	}
}

// construct prints an instruction with a Body. Its label has the name of its counter.
func (p *printer) construct(in *kir.Instr) {
	name := p.values.Name(in)
	if kir.Contains(in.Body, func(inner *kir.Instr) bool { return inner.Op == kir.Break && inner.Args[0] == in }) {
		p.lines.Printf("%s:", name)
	}
	switch in.Op {
	case kir.Serial:
		p.list(in.Body)
		return
	case kir.If:
		if len(in.Body) == 0 {
			p.lines.Printf("if !%s {", p.operand(in.Args[0]))
			break
		}
		p.lines.Printf("if %s {", p.bare(in.Args[0]))
	case kir.Block:
		p.lines.Printf("switch {")
		p.lines.Printf("default:")
	case kir.Loop:
		p.lines.Printf("for {")
	default:
		p.lines.Printf("for %s := %s; %[1]s < %[3]s; %[1]s++ {", name, p.bare(in.Args[0]), p.operand(in.Args[1]))
	}
	if p.list(in.Body); len(in.Body) > 0 && len(in.Else) > 0 {
		p.lines.Printf("} else {")
	}
	p.list(in.Else)
	p.lines.Printf("}")
}

func (p *printer) check(in *kir.Instr) {
	x := p.variable(in.Args[0])
	switch in.Op {
	case kir.CheckIndex:
		p.lines.Printf("if uint64(%s) >= uint64(%s) {", x, p.variable(in.Args[1]))
	case kir.CheckSlice:
		p.lines.Printf("if uint64(%s) > uint64(%s) {", x, p.variable(in.Args[1]))
	case kir.CheckDivide:
		p.lines.Printf("if %s == 0 {", x)
	default:
		p.lines.Printf("if %s < 0 {", x)
	}
	operands := []string{"int64(" + x + ")"}
	if in.Args[0].Type == kir.I64 {
		operands[0] = x
	}
	for _, arg := range in.Args[1:] {
		operands = append(operands, p.operand(arg))
	}
	p.lines.Printf("return c.Fail(%q, %q, %d, %s)", in.Op, p.kernel.Files[in.Pos.File], in.Pos.Line, strings.Join(operands, ", "))
	p.lines.Printf("}")
}

// call prints that of a function of the math library.
func (p *printer) call(in *kir.Instr) {
	function, _, _ := strings.Cut(in.Func.Name, ".")
	names := []string{p.values.Name(in)}
	for i := range in.Func.Results[1:] {
		names = append(names, fmt.Sprint(names[0], "_", i+1))
	}
	var args []string
	for _, arg := range in.Args {
		if args = append(args, p.bare(arg)); arg.Type == kir.I64 {
			args[len(args)-1] = "int(" + p.bare(arg) + ")"
		}
	}
	p.lines.Printf("%s := %s(%s)", strings.Join(names, ", "), p.qualify(kmathPath, function), strings.Join(args, ", "))
	if len(names) > 1 {
		p.lines.Printf("_%s = %s", strings.Repeat(", _", len(names)-1), strings.Join(names, ", "))
	}
}
