package clc

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/emit/text"
	"github.com/sluice/sluice/internal/kir"
)

// A function is the C for a kernel's body or for a kir.Func, in the making.
type function struct {
	*program
	code   *kir.Func
	values *text.Values
	lines  text.Lines
	views  map[*kir.Memory][]kir.Type
	names  map[*kir.Memory]string
	labels string // goes before each label
	chain  int    // the else branches around the current line
	*skipping
}

func (p *program) newFunction(code *kir.Func) *function {
	return &function{program: p, code: code, values: text.NewValues(code), views: code.Views(), names: make(map[*kir.Memory]string)}
}

// body returns the statements of a kernel.
func (f *function) body() text.Lines {
	f.lines = nil
	fails := kir.Holds(f.code.Body, kir.CheckIndex, kir.CheckSlice, kir.CheckDivide, kir.CheckShift)
	if fails {
		f.lines.Printf("uint site = 0;")
		f.lines.Printf("long tested = 0, bound = 0;")
	}
	if f.kernel.Grouped() {
		f.groupBody()
	} else if f.list(f.code.Body); fails {
		f.lines.Printf("failed:;")
	}
	if fails {
		f.report()
	}
	return f.lines
}

// callee declares a function, and returns its name. It returns its first result, and
// gives the others through pointers.
func (p *program) callee(code *kir.Func) string {
	if code.OpenCLC != "" {
		return p.declare(code.Name, func() string { return code.OpenCLC })
	}
	name := "go_" + strings.ReplaceAll(code.Name, ".", "_")
	if i := slices.IndexFunc(p.kernel.Args, func(m *kir.Memory) bool { return m.Operator == code }); i >= 0 {
		name = fmt.Sprint("operator", i)
	}
	return p.declare(name+"_fn", func() string {
		f := p.newFunction(code)
		var params []string
		for _, param := range code.Params {
			params = append(params, p.typeName(param.Type)+" "+f.values.Name(param))
		}
		for i, r := range code.Results[1:] {
			params = append(params, fmt.Sprintf("%s *r%d", p.typeName(r.Type), i+1))
		}
		f.lines.Printf("static inline %s %s_fn(%s) {", p.typeName(code.Results[0].Type), name, strings.Join(params, ", "))
		f.declareMemories()
		f.list(code.Body)
		for i, r := range code.Results[1:] {
			f.lines.Printf("*r%d = %s;", i+1, f.bare(r))
		}
		f.lines.Printf("return %s;", f.bare(code.Results[0]))
		f.lines.Printf("}")
		return f.lines.String()
	})
}

func (f *function) list(list []*kir.Instr) {
	for _, in := range list {
		switch {
		case f.skipping != nil && holdsBarrier(in):
			f.aroundBarriers(in)
		case in.Op.Nests():
			f.construct(in)
		case in.Op.Checks():
			f.check(in)
		case in.Op == kir.Call:
			f.call(in)
		case in.Op == kir.Result:
			f.values.Bind(in, fmt.Sprint(f.values.Of(in.Args[0]), "_", in.Aux))
		case in.Type == kir.Void:
			f.effect(in)
		default:
			if expression := f.expression(in); !f.values.Fold(in, expression) {
				f.define(in.Type, f.values.Name(in), text.Bare(expression))
			}
		}
	}
}

// define gives a name its value. If a group can skip the definition, the name is declared
// at the top: NVIDIA's assembler miscompiles values that are undefined on some path.
func (f *function) define(t kir.Type, name, value string) {
	if f.skipping == nil || f.inPhase {
		f.lines.Printf("%s %s = %s;", f.typeName(t), name, value)
		return
	}
	f.variables.Printf("%s %s = 0;", f.typeName(t), name)
	f.lines.Printf("%s = %s;", name, value)
}

func (f *function) effect(in *kir.Instr) {
	switch in.Op {
	case kir.Set:
		f.lines.Printf("%s = %s;", f.operand(in.Args[0]), f.bare(in.Args[1]))
	case kir.Store:
		f.lines.Printf("%s = %s;", f.element(in), f.bare(in.Args[1]))
	case kir.Zero:
		f.zero(in.Mem)
	case kir.Combine:
		f.combine(in)
	case kir.Print:
		f.print(in)
	case kir.Break:
		if f.skipping != nil && holdsBarrier(in.Args[0]) {
			f.lines.Printf("%s", f.jump(f.places[in.Args[0]]))
		} else {
			f.lines.Printf("goto %safter_%s;", f.labels, f.values.Of(in.Args[0]))
		}
	}
}

// maxChain keeps a long switch within what C compilers can nest. Beyond it, jumps take the place of else.
const maxChain = 64

func (f *function) construct(in *kir.Instr) {
	name := f.values.Name(in)
	switch in.Op {
	case kir.If:
		if f.lines.Printf("if (%s) {", f.bare(in.Args[0])); len(in.Else) > 0 && f.chain > maxChain {
			f.list(in.Body)
			f.lines.Printf("goto %safter_%s;", f.labels, name)
			f.lines.Printf("}")
			f.list(in.Else)
			f.lines.Printf("%safter_%s:;", f.labels, name)
			return
		}
	case kir.Block:
		f.lines.Printf("{")
	case kir.Loop:
		f.lines.Printf("for (;;) {")
	default:
		f.lines.Printf("for (%s %s = %s; %[2]s < %[4]s; %[2]s++) {", f.typeName(in.Type), name, f.bare(in.Args[0]), f.operand(in.Args[1]))
	}
	if f.list(in.Body); len(in.Else) > 0 {
		f.lines.Printf("} else {")
		f.chain++
		f.list(in.Else)
		f.chain--
	}
	if f.lines.Printf("}"); in.Op != kir.If {
		f.lines.Printf("%safter_%s:;", f.labels, name)
	}
}

func (f *function) call(in *kir.Instr) {
	name, args := f.values.Name(in), f.operands(in.Args)
	for i, r := range in.Func.Results[1:] {
		f.define(r.Type, fmt.Sprint(name, "_", i+1), "0")
		args += fmt.Sprintf(", &%s_%d", name, i+1)
	}
	f.define(in.Type, name, fmt.Sprintf("%s(%s)", f.callee(in.Func), args))
}
