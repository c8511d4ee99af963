package simt

import (
	"encoding/binary"

	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/wire"
)

// A statement is what a Print adds to a stream, in the format of package wire.
type statement struct {
	template []byte // with zeros for the numbers
	numbers  []number
}

type number struct {
	offset int
	bits   *kir.Instr
}

func (t *Thread) statement(in *kir.Instr, args []*kir.Instr) (s statement) {
	for i, arg := range args {
		var spaced wire.Tag
		if i > 0 && in.Aux == 1 {
			spaced = wire.Spaced
		}
		if arg.Op == kir.Text {
			text := t.Kernel.Texts[arg.Aux]
			s.template = binary.LittleEndian.AppendUint32(append(s.template, byte(wire.Text|spaced)), uint32(len(text)))
			s.template = append(s.template, text...)
			continue
		}
		tag, bits := t.encode(arg)
		s.numbers = append(s.numbers, number{len(s.template) + 1, t.Convert(kir.U64, bits)})
		s.template = binary.LittleEndian.AppendUint64(append(s.template, byte(tag|spaced)), 0)
	}
	if in.Aux == 1 {
		s.template = append(s.template, byte(wire.Newline))
	}
	return s
}

// encode returns the tag of a number, and an integer that has its bits.
func (t *Thread) encode(x *kir.Instr) (wire.Tag, *kir.Instr) {
	bitcast := kir.Instr{Op: kir.Bitcast, Type: x.Type.Unsigned(), Args: []*kir.Instr{x}}
	switch {
	case x.Type == kir.Bool:
		return wire.Bool, t.Op(kir.Select, x, t.Int(1), t.Int(0))
	case x.Type == kir.F32:
		return wire.Float32, t.Emit(bitcast)
	case x.Type == kir.F64:
		return wire.Float64, t.Emit(bitcast)
	case x.Type.IsSigned():
		return wire.Int, x
	}
	return wire.Uint, x
}

// print adds a statement to a stream, or counts it as dropped.
func (t *Thread) print(in *kir.Instr, args []*kir.Instr) {
	s, stream := t.statement(in, args), in.Mem
	size := int64(len(s.template))
	if size == 0 {
		return
	}
	add := func(word, n int64) *kir.Instr {
		operands := []*kir.Instr{t.Int(word), t.Const(kir.U32, uint64(n))}
		return t.Convert(kir.I64, t.Emit(kir.Instr{Op: kir.AtomicAdd, Type: kir.U32, Mem: stream, Args: operands}))
	}
	capacity := t.Convert(kir.I64, t.Load(kir.U32, stream, t.Int(wire.Capacity)))
	fits := func(at *kir.Instr) *kir.Instr { return t.Op(kir.Le, t.OpInt(kir.Add, at, size), capacity) }
	t.Block(func(done *kir.Instr) {
		t.If(fits(add(wire.Reserved, 0)), func() { // so that a full stream's counter does not wrap
			at := add(wire.Reserved, size)
			start := t.OpInt(kir.Add, at, wire.HeadSize)
			t.If(fits(at), func() {
				t.write(stream, start, s)
				t.Break(done)
			}, nil)
			t.If(t.Op(kir.Lt, at, capacity), func() { t.Store(stream, start, t.Const(kir.U8, uint64(wire.End))) }, nil)
		}, nil)
		add(wire.Dropped, 1)
	})
}

func (t *Thread) write(stream *kir.Memory, start *kir.Instr, s statement) {
	table := &kir.Memory{Name: "statement", Space: kir.Table, Size: len(s.template), Align: 1}
	for _, b := range s.template {
		table.Data = append(table.Data, t.Const(kir.U8, uint64(b)))
	}
	t.For(t.Int(0), t.Int(int64(table.Size)), func(i *kir.Instr) {
		t.Store(stream, t.Op(kir.Add, start, i), t.Load(kir.U8, table, i))
	})
	for _, n := range s.numbers {
		for i := range 8 {
			t.Store(stream, t.OpInt(kir.Add, start, int64(n.offset+i)), t.Convert(kir.U8, t.OpInt(kir.Shr, n.bits, int64(8*i))))
		}
	}
}
