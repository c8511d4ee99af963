// Package ptx prints a kernel as PTX, which NVIDIA's driver compiles by itself.
//
// The entry has a parameter for each argument of the code that [simt.Lower] returns, but a
// global memory has several, as in package clc.
package ptx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/emit/simt"
	"github.com/sluice/sluice/internal/emit/text"
	"github.com/sluice/sluice/internal/kir"
)

// Every driver since CUDA 11 takes this version, and compiles this target for any later card.
const header = ".version 7.0\n.target sm_52\n.address_size 64\n"

// Options choose among the forms of a kernel.
type Options struct {
	// Omit reports whether a check is known to pass. It may be nil.
	Omit func(check *kir.Instr) bool
	// Walk is as for [simt.Lower]. A kernel with reducers needs one.
	Walk func(*simt.Thread)
}

// A printer is a program in the making.
type printer struct {
	simt.Program
	kernel *kir.Kernel

	tables, variables text.Lines // declarations, outside the entry and inside it
	prologue, lines   text.Lines
	symbols           map[*kir.Memory]string
	bases             map[*kir.Memory]string // registers, which the prologue sets
	registers         [classes]int
	labels            int

	values map[*kir.Instr]string // of the function that is being printed
	exits  map[*kir.Instr]string // the label after each construct
	calls  map[*kir.Instr][]string
}

// Print returns the program for a kernel.
func Print(k *kir.Kernel, options Options) *simt.Program {
	p := &printer{
		symbols: make(map[*kir.Memory]string), bases: make(map[*kir.Memory]string),
		values: make(map[*kir.Instr]string), exits: make(map[*kir.Instr]string), calls: make(map[*kir.Instr][]string),
	}
	p.Entry = "go_" + text.Identifier(k.Name)
	p.kernel = simt.Lower(k, options.Omit, options.Walk, &p.Program)
	params := p.parameters()
	special := map[int]string{simt.ThreadIndex: "%tid", simt.GroupSize: "%ntid", simt.GroupIndex: "%ctaid"}
	for i, param := range p.kernel.Params {
		p.values[param] = p.compute(kir.U32, "mov.u32", fmt.Sprintf("%s.%c", special[i-i%3], "xyz"[i%3]))
	}
	p.list(p.kernel.Body)

	entry := text.Lines{fmt.Sprintf(".visible .entry %s(\n\t%s)", p.Entry, strings.Join(params, ",\n\t"))}
	if k.Grouped() {
		entry.Printf(".reqntid %d, %d, %d", k.Group[0], k.Group[1], k.Group[2])
	}
	entry.Printf("{")
	for c, n := range p.registers {
		entry.Printf(".reg .%s %s<%d>;", class(c).bits(), class(c).prefix(), n+1)
	}
	p.Source = header + slices.Concat(p.tables, entry, p.variables, p.prologue, p.lines, text.Lines{"ret;", "}"}).String()
	return new(p.Program)
}

// emit prints an instruction.
func (p *printer) emit(name string, operands ...string) {
	p.lines.Printf("%s %s;", name, strings.Join(operands, ", "))
}

// compute prints an instruction whose result goes to a new register, and returns that.
func (p *printer) compute(t kir.Type, name string, operands ...string) string {
	result := p.register(t)
	p.emit(name, append([]string{result}, operands...)...)
	return result
}

func (p *printer) register(t kir.Type) string {
	c := classOf(t)
	p.registers[c]++
	return fmt.Sprint(c.prefix(), p.registers[c])
}

func (p *printer) label() string {
	p.labels++
	return fmt.Sprint("$L", p.labels)
}

func (p *printer) place(label string) { p.lines.Printf("%s:", label) }

func (p *printer) list(list []*kir.Instr) {
	for _, in := range list {
		switch {
		case in.Op.Computes():
			p.values[in] = p.expression(in)
		case in.Mem != nil:
			p.values[in] = p.access(in)
		case in.Op.Nests():
			p.construct(in)
		default:
			p.values[in] = p.statement(in)
		}
	}
}

func (p *printer) statement(in *kir.Instr) (value string) {
	switch in.Op {
	case kir.Var, kir.Get:
		return p.copy(in.Type, p.operand(in.Args[0]))
	case kir.Set:
		p.emit("mov."+suffix(in.Args[1].Type), p.values[in.Args[0]], p.operand(in.Args[1]))
	case kir.Break:
		p.emit("bra", p.exits[in.Args[0]])
	case kir.Call:
		p.calls[in] = p.inline(in.Func, p.operands(in.Args))
		return p.calls[in][0]
	case kir.Result:
		return p.calls[in.Args[0]][in.Aux]
	case kir.Shuffle:
		return p.compute(kir.U32, "shfl.sync.idx.b32", p.held(in.Args[0]), p.operand(in.Args[1]), fmt.Sprint(simt.Warp-1), p.operand(in.Args[2]))
	case kir.Barrier:
		if condition := in.Args[0]; condition.Op != kir.Const || condition.Aux != 0 {
			return p.compute(kir.Bool, "bar.red.or.pred", "0", p.operand(condition))
		}
		p.emit("bar.sync", "0")
		return p.operand(in.Args[0])
	}
	return ""
}

func (p *printer) copy(t kir.Type, x string) string { return p.compute(t, "mov."+suffix(t), x) }

// inline prints a function in place of a call, and returns its results. The calling convention
// has room for only one, and would pass the arguments through memory.
func (p *printer) inline(f *kir.Func, args []string) []string {
	caller := p.values
	defer func() { p.values = caller }()
	p.values = make(map[*kir.Instr]string)
	for i, param := range f.Params {
		p.values[param] = p.copy(param.Type, args[i])
	}
	p.list(f.Body)
	results := p.operands(f.Results)
	for i, r := range f.Results {
		results[i] = p.copy(r.Type, results[i])
	}
	return results
}

func (p *printer) construct(in *kir.Instr) {
	exit := p.label()
	p.exits[in] = exit
	switch in.Op {
	case kir.If:
		p.choice(in, exit)
	case kir.Block:
		p.list(in.Body)
	default:
		p.loop(in, exit)
	}
	p.place(exit)
}

func (p *printer) choice(in *kir.Instr, exit string) {
	otherwise := exit
	if len(in.Else) > 0 {
		otherwise = p.label()
	}
	p.emit("@!"+p.operand(in.Args[0])+" bra", otherwise)
	if p.list(in.Body); len(in.Else) > 0 {
		p.emit("bra", exit)
		p.place(otherwise)
		p.list(in.Else)
	}
}

// loop tests a counter at the bottom, which is the form that the assembler unrolls.
func (p *printer) loop(in *kir.Instr, exit string) {
	top := p.label()
	if in.Op == kir.Loop {
		p.place(top)
		p.list(in.Body)
		p.emit("bra", top)
		return
	}
	counter, end := p.copy(in.Type, p.operand(in.Args[0])), p.operand(in.Args[1])
	below := func() string { return p.compute(kir.Bool, "setp.lt."+suffix(in.Type), counter, end) }
	p.values[in] = counter
	p.emit("@!"+below()+" bra", exit)
	p.place(top)
	p.list(in.Body)
	p.emit("add."+suffix(in.Type), counter, counter, "1")
	p.emit("@"+below()+" bra", top)
}
