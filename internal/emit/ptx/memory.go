package ptx

import (
	"fmt"
	"math"
	"strings"

	"github.com/sluice/sluice/internal/kir"
)

// parameters declares those of the entry.
func (p *printer) parameters() (params []string) {
	for i, m := range p.kernel.Args {
		name := fmt.Sprint("a", i)
		p.symbols[m] = name
		switch {
		case m.Space == kir.Value:
			params = append(params, fmt.Sprintf(".param .align %d .b8 %s[%d]", m.Align, name, m.Size))
		case m.Space == kir.Stream:
			params = append(params, ".param .u64 "+name)
		case m.Space.Global():
			params = append(params, ".param .u64 "+name, ".param .u64 "+name+"_offset")
			for d := range m.Space.Dimensions() {
				params = append(params, fmt.Sprintf(".param .u64 %s_%d", name, d))
			}
		}
	}
	return params
}

// space returns the state space of a memory. A table is global, since constant memory
// serves only one address at a time.
func space(m *kir.Memory) string {
	switch m.Space {
	case kir.Value:
		return "param"
	case kir.Private:
		return "local"
	case kir.Local:
		return "shared"
	}
	return "global"
}

// symbol returns the name of a memory, which it declares if it must.
func (p *printer) symbol(m *kir.Memory) string {
	if p.symbols[m] != "" {
		return p.symbols[m]
	}
	name := fmt.Sprint("m", len(p.symbols))
	p.symbols[m] = name
	switch m.Space {
	case kir.Table:
		t, data := m.Data[0].Type.Unsigned(), make([]string, len(m.Data))
		for i, in := range m.Data {
			data[i] = fmt.Sprintf("%#x", t.Wrap(in.Aux))
		}
		p.tables.Printf(".global .align %d .b%d %s[%d] = {%s};", t.Size(), t.Bits(), name, len(data), strings.Join(data, ", "))
		return name
	case kir.Private:
		p.Private += m.Size
	default:
		p.Local += m.Size
	}
	p.variables.Printf(".%s .align %d .b8 %s[%d];", space(m), m.Align, name, m.Size)
	return name
}

func (p *printer) word(param string) string { return p.compute(kir.U64, "ld.param.u64", "["+param+"]") }

// base returns a register that holds the address of a memory.
func (p *printer) base(m *kir.Memory) string {
	if p.bases[m] != "" {
		return p.bases[m]
	}
	p.lines, p.prologue = p.prologue, p.lines
	defer func() { p.lines, p.prologue = p.prologue, p.lines }()
	name := p.symbol(m)
	if m.Space == kir.Value || m.Space.Declared() {
		p.bases[m] = p.copy(addressType(m), name)
		return p.bases[m]
	}
	p.bases[m] = p.compute(kir.U64, "cvta.to.global.u64", p.word(name))
	if m.Space.Global() {
		p.bases[m] = p.compute(kir.U64, "add.u64", p.scale(kir.U64, p.word(name+"_offset"), int64(m.Size)), p.bases[m])
	}
	return p.bases[m]
}

// address returns the operand for what an instruction accesses.
func (p *printer) address(in *kir.Instr) string {
	m, size := in.Mem, int64(in.Accessed().Size())
	if i, ok := in.Args[0].Int(); ok && (m.Space == kir.Value || m.Space.Declared()) && uint64(i) < uint64(int64(m.Size)/size) {
		return fmt.Sprintf("[%s+%d]", p.symbol(m), i*size)
	}
	index, offset := splitIndex(in.Args[0])
	t := addressType(m)
	if space(m) != "global" && index.Range.Lo < 0 { // an address there has only 32 bits
		index, offset = in.Args[0], 0
	}
	return fmt.Sprintf("[%s+%d]", p.compute(t, "add."+suffix(t), p.scale(t, p.convert(t, index), size), p.base(m)), offset*size)
}

// splitIndex returns an index as a sum of a small constant and the rest, which may have 32 bits.
func splitIndex(index *kir.Instr) (rest *kir.Instr, offset int64) {
	sum := index
	if index.Op == kir.Convert && index.Args[0].Type == kir.I32 {
		sum = index.Args[0]
	}
	if rest, offset = sum.Offset(); offset < 0 || offset > math.MaxInt16 || sum != index && rest.Range.Hi > math.MaxInt32-offset {
		return sum, 0
	}
	return rest, offset
}

func addressType(m *kir.Memory) kir.Type {
	if m.Space == kir.Local {
		return kir.U32
	}
	return kir.U64
}

// zero clears a private memory.
func (p *printer) zero(m *kir.Memory) {
	at, top := p.copy(kir.U64, p.base(m)), p.label()
	end := p.compute(kir.U64, "add.u64", at, fmt.Sprint(m.Size))
	p.place(top)
	p.emit(fmt.Sprint("st.local.u", 8*m.Align), "["+at+"]", "0")
	p.emit("add.u64", at, at, fmt.Sprint(m.Align))
	p.emit("@"+p.compute(kir.Bool, "setp.lt.u64", at, end)+" bra", top)
}

// access prints an instruction that names a memory, and returns its value if it has one.
func (p *printer) access(in *kir.Instr) string {
	switch in.Op {
	case kir.Dim:
		if in.Aux == kir.Origin {
			return p.scale(kir.I64, p.word(p.symbol(in.Mem)+"_offset"), int64(in.Mem.Size))
		}
		return p.word(fmt.Sprint(p.symbol(in.Mem), "_", in.Aux))
	case kir.Zero:
		p.zero(in.Mem)
		return ""
	}
	t, address := in.Accessed(), p.address(in)
	where := space(in.Mem) + "." + stored(t)
	switch {
	case in.Op == kir.Load && t == kir.Bool:
		return p.compute(t, "setp.ne.u32", p.compute(kir.U8, "ld."+where, address), "0")
	case in.Op == kir.Load:
		return p.compute(t, "ld."+where, address)
	case in.Op == kir.Store && t == kir.Bool:
		p.emit("st."+where, address, p.choose(kir.U8, p.operand(in.Args[1]), "1", "0"))
		return ""
	case in.Op == kir.Store:
		p.emit("st."+where, address, p.held(in.Args[1]))
		return ""
	}
	return p.atomic(in, address)
}
