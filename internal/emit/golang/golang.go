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
	abiPath    = "github.com/sluice/sluice/kernel/abi"
	kernelPath = "github.com/sluice/sluice/kernel"
	kmathPath  = "github.com/sluice/sluice/kernel/kmath"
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

// Predeclared lists the names that printed code takes to have their usual meaning.
var Predeclared = append([]string{"byte", "error", "false", "int", "len", "nil", "true"}, typeNames[kir.Bool:]...)

// Source returns the declaration of a function that runs a tile of k, and those of its tables.
func Source(k *kir.Kernel, name string, file File) string {
	p := newPrinter(cpu.Lower(k, math.MaxInt64), file)
	p.lines.Printf("func %s(c %s) error {", name, p.qualify(abiPath, "Call"))
	for i, param := range p.kernel.Params {
		if p.values.Used(param) {
			p.values.Bind(param, []string{"x0", "x1", "y0", "y1", "z"}[i])
			p.lines.Printf("%s := c.Corner(%d)", p.values.Of(param), i)
		}
	}
	p.body(name, func(m *kir.Memory) string { return fmt.Sprintf("c.Bytes(%d)", slices.Index(p.kernel.Args, m)) })
	p.lines.Printf("return nil")
	return p.end()
}

// Operator returns an abi.Operator for a kernel's i-th reducer, and the declarations that it names.
func Operator(k *kir.Kernel, i int, file File) (expression, declarations string) {
	declare := func(field, params string, code *kir.Kernel) {
		name, p := file.Declare(k.Name+field), newPrinter(code, file)
		for _, n := range code.Params {
			p.values.Bind(n, "n")
		}
		p.lines.Printf("func %s(%s) {", name, params)
		p.body(name, func(m *kir.Memory) string { return m.Name })
		expression, declarations = expression+", "+field+": "+name, declarations+p.end()
	}
	m := k.Reducers()[i]
	if declare("Merge", "n int64, into, from []byte", cpu.Merge(m)); m.Neutral != nil {
		declare("Identity", "into []byte", cpu.Neutral(m))
	}
	return fmt.Sprintf("%s.Operator{Reducer: %d%s}", file.Import(abiPath), i, expression), declarations
}

func newPrinter(k *kir.Kernel, file File) *printer {
	return &printer{file: file, kernel: k, values: text.NewValues(&k.Func), views: k.Views(), names: make(map[view]string)}
}

// body prints the statements of a function, given an expression for the bytes of each argument.
func (p *printer) body(function string, bytes func(*kir.Memory) string) {
	for _, m := range p.kernel.Memories() {
		for _, t := range p.views[m] {
			p.declare(function, view{m, t}, bytes)
		}
	}
	p.list(p.kernel.Body)
}

func (p *printer) end() string { return p.lines.String() + "}\n\n" + p.tables.String() }

func (p *printer) qualify(path, name string) string { return p.file.Import(path) + "." + name }

func (p *printer) declare(function string, v view, bytes func(*kir.Memory) string) {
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
		p.lines.Printf("%s := %s[%s](%s)", name, p.qualify(abiPath, "Memory"), typeNames[v.typ], bytes(m))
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
