package clc

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/emit/text"
	"github.com/sluice/sluice/internal/kir"
)

// name returns the name of a memory. No name of C's starts as it does.
func (f *function) name(m *kir.Memory) string {
	if i := slices.Index(f.kernel.Args, m); i >= 0 {
		return fmt.Sprintf("a%d_%s", i, text.Identifier(m.Name))
	}
	if f.names[m] == "" {
		f.names[m] = fmt.Sprintf("m%d_%s", len(f.names), text.Identifier(m.Name))
	}
	return f.names[m]
}

// packed reports whether each element of a buffer, such as a pixel, is loaded whole and
// then taken apart. A device's own memory is aligned for that.
func packed(m *kir.Memory) bool {
	return m.Space.Global() && m.Access == kir.Read && m.Align < 4 && m.Align < m.Size && kir.UnsignedOf(m.Size) != kir.Void
}

// single returns the one type that a value is read as, or its word if there are several.
func (f *function) single(m *kir.Memory) kir.Type {
	if views := f.views[m]; len(views) == 1 && views[0].Size() == m.Align {
		return views[0]
	}
	return m.Word()
}

// parameter returns the parameters for an argument.
func (f *function) parameter(m *kir.Memory) string {
	name := f.name(m)
	switch {
	case m.Space == kir.Stream:
		return "sluice_stream " + name
	case m.Space == kir.Value && m.Size == m.Align:
		return f.stored(f.single(m)) + " " + name
	case m.Space == kir.Value:
		return f.declare(name+"_t", func() string {
			return fmt.Sprintf("typedef struct { %s at[%d]; } %s_t;\n", f.stored(f.single(m)), m.Size/m.Align, name)
		}) + " " + name
	}
	views := f.views[m]
	if packed(m) {
		views = []kir.Type{kir.UnsignedOf(m.Size)}
	}
	for _, t := range views {
		f.lines.Printf("global %s *%s_%v = (global %[1]s *)(%[2]s + %[2]s_offset * %[4]d);", f.stored(t), name, t, m.Size/m.Align)
	}
	params := fmt.Sprintf("global %s *%s, long %[2]s_offset", f.stored(f.single(m)), name)
	for d := range m.Space.Dimensions() {
		params += fmt.Sprintf(", long %s_%d", name, d)
	}
	return params
}

// declareMemories declares those of the code's own. One that is used as several types
// is a union, which is sound since no byte is used as two.
func (f *function) declareMemories() {
	var private, local int
	for _, m := range f.code.Memories() {
		var members []string
		for _, t := range f.views[m] {
			members = append(members, fmt.Sprintf("%s of_%v[%d];", f.stored(t), t, m.Size/t.Size()))
		}
		switch m.Space {
		case kir.Private:
			private += m.Size
			f.lines.Printf("union { %s } %s;", strings.Join(members, " "), f.name(m))
		case kir.Local:
			local += m.Size
			f.lines.Printf("local union { %s } %s;", strings.Join(members, " "), f.name(m))
		}
	}
	f.Private, f.Local = max(f.Private, private), max(f.Local, local)
}

func (f *function) table(m *kir.Memory) string {
	if f.tables[m] == "" {
		f.tables[m] = f.declare(fmt.Sprint("table", len(f.tables)), func() string {
			// As bits, since C has no constant for a NaN with a payload.
			var data []string
			for _, in := range m.Data {
				data = append(data, fmt.Sprintf("%#x", m.Word().Wrap(in.Aux)))
			}
			return fmt.Sprintf("constant %s table%d[] = {%s};\n", f.stored(m.Word()), len(f.tables), strings.Join(data, ", "))
		})
	}
	return f.tables[m]
}

// element returns the place that an access names.
func (f *function) element(in *kir.Instr) string {
	m, t, index := in.Mem, in.Accessed(), f.bare(in.Args[0])
	switch m.Space {
	case kir.Table:
		return fmt.Sprintf("as_%s(%s[%s])", f.stored(t), f.table(m), index)
	case kir.Value:
		return f.part(m, t, f.operand(in.Args[0]))
	case kir.Private, kir.Local:
		return fmt.Sprintf("%s.of_%v[%s]", f.name(m), t, index)
	}
	if !packed(m) {
		return fmt.Sprintf("%s_%v[%s]", f.name(m), t, index)
	}
	words, each := fmt.Sprintf("%s_%v", f.name(m), kir.UnsignedOf(m.Size)), m.Size/t.Size()
	if scaled, field := in.Args[0].Offset(); scaled.Op == kir.Mul && scaled.Args[1].Is(int64(each)) && uint64(field) < uint64(each) {
		return f.extract(t, fmt.Sprintf("%s[%s]", words, f.bare(scaled.Args[0])), fmt.Sprint(field), each) // a plain index, which compilers can step
	}
	index = f.operand(in.Args[0])
	return f.extract(t, fmt.Sprintf("%s[(ulong)%s / %d]", words, index, each), index, each)
}

// part returns a scalar of an argument that is passed by value.
func (f *function) part(m *kir.Memory, t kir.Type, index string) string {
	whole, perWord := f.name(m), m.Align/t.Size()
	if m.Size > m.Align {
		whole = fmt.Sprintf("%s.at[%s / %d]", whole, index, perWord)
	}
	if f.single(m) == t {
		return whole
	}
	return f.extract(t, whole, index, perWord)
}

// extract returns the scalar at an index from the word that holds it, among some others.
func (f *function) extract(t kir.Type, word, index string, perWord int) string {
	return fmt.Sprintf("as_%s((%s)(%s >> ((uint)%s %% %d * %d)))", f.stored(t), f.stored(t.Unsigned()), word, index, perWord, t.Bits())
}

// zero clears a memory. The items of a work-group share the work on a local one.
func (f *function) zero(m *kir.Memory) {
	first, step := "0", 1
	if m.Space == kir.Local {
		first, step = "item", f.kernel.GroupItems()
	}
	if views := f.views[m]; len(views) == 1 {
		f.lines.Printf("for (uint i = %s; i < %d; i += %d) %s.of_%v[i] = 0;", first, m.Size/views[0].Size(), step, f.name(m), views[0])
	} else {
		f.lines.Printf("for (uint i = %s; i < sizeof(%s); i += %d) ((%s uchar *)&%[2]s)[i] = 0;", first, f.name(m), step, m.Space)
	}
}
