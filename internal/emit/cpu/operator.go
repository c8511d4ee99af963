package cpu

import "github.com/sluice/sluice/internal/kir"

// The totals of tiles must be combined by the operator that the tiles used, and not by what
// the user's Go has since become. These functions make the code for that.

// Merge returns code that combines each of some values of a reducer into another's place.
// Its parameter is their number, and its arguments are the places and the values.
func Merge(m *kir.Memory) *kir.Kernel {
	b, into, from := kir.NewBuilder(m.Name, [3]int{}), cellsOf(m, "into"), cellsOf(m, "from")
	b.For(b.Int(0), b.Param(kir.I64, kir.Whole(kir.I64)), func(i *kir.Instr) {
		into.store(b, i, b.Inline(m.Operator, append(into.load(b, i), from.load(b, i)...)...))
	})
	return &kir.Kernel{Func: *b.Finish(), Args: []*kir.Memory{into.Memory, from.Memory}}
}

// Neutral returns code that puts a reducer's identity in its one argument.
func Neutral(m *kir.Memory) *kir.Kernel {
	b, into := kir.NewBuilder(m.Name, [3]int{}), cellsOf(m, "into")
	into.store(b, b.Int(0), b.Inline(m.Neutral))
	return &kir.Kernel{Func: *b.Finish(), Args: []*kir.Memory{into.Memory}}
}

// cells is a buffer of a reducer's values.
type cells struct {
	*kir.Memory
	fields []kir.Field
}

func cellsOf(reducer *kir.Memory, name string) cells {
	return cells{&kir.Memory{Name: name, Space: kir.Buffer, Access: kir.Write, Size: reducer.Size, Align: reducer.Align}, reducer.Fields}
}

// index returns that of a field of cell i.
func (c cells) index(b *kir.Builder, i *kir.Instr, f kir.Field) *kir.Instr {
	return b.OpInt(kir.Add, b.OpInt(kir.Mul, i, int64(c.Size/f.Type.Size())), int64(f.Offset/f.Type.Size()))
}

func (c cells) load(b *kir.Builder, i *kir.Instr) (value []*kir.Instr) {
	for _, f := range c.fields {
		value = append(value, b.Load(f.Type, c.Memory, c.index(b, i, f)))
	}
	return value
}

func (c cells) store(b *kir.Builder, i *kir.Instr, value []*kir.Instr) {
	for j, f := range c.fields {
		b.Store(c.Memory, c.index(b, i, f), value[j])
	}
}
