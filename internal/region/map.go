package region

import (
	"iter"
	"slices"
	"sort"

	"github.com/sluice/sluice/internal/interval"
)

// A Map gives a value to each byte of a buffer. It must not be copied.
//
// It sees the buffer as a matrix, cut into bands of rows that are alike. The matrix has
// one column until a rectangle with gaps comes, and then takes that one's pitch. A
// rectangle of any other pitch is handled row by row.
type Map[V comparable] struct {
	size, pitch int
	bands       interval.Map[[]cell[V]]
	spare       []cell[V]
}

// A cell is the columns of a band from the end of the cell before it.
type cell[V any] struct {
	end   int
	value V
}

// A block is a rectangle of the matrix.
type block struct{ rows, columns interval.Span }

// Init gives all of size > 0 bytes one value.
func (m *Map[V]) Init(size int, value V) { m.reset(size, 1, value) }

func (m *Map[V]) reset(size, pitch int, value V) {
	m.size, m.pitch = size, pitch
	m.bands.Init((size-1)/pitch+1, []cell[V]{{pitch, value}})
}

// Uniform returns the value of all the bytes, if they have the same one.
func (m *Map[V]) Uniform() (value V, ok bool) {
	if cells := m.bands.Only(); cells != nil && len(*cells) == 1 {
		return (*cells)[0].value, true
	}
	return value, false
}

// All yields the parts of r that have one value each.
func (m *Map[V]) All(r Rect) iter.Seq2[Rect, V] {
	return func(yield func(Rect, V) bool) {
		if value, ok := m.Uniform(); ok {
			yield(r, value)
			return
		}
		m.adopt(r)
		m.blocks(r, func(b block) bool { return m.visit(b, yield) })
	}
}

func (m *Map[V]) visit(b block, yield func(Rect, V) bool) bool {
	for rows, band := range m.bands.All(b.rows) {
		cells := *band
		i := sort.Search(len(cells), func(i int) bool { return cells[i].end > b.columns.Lo })
		for x := b.columns.Lo; x < b.columns.Hi; i++ {
			end := min(cells[i].end, b.columns.Hi)
			if !yield(Rows(rows.Lo*m.pitch+x, end-x, rows.Len(), m.pitch), cells[i].value) {
				return false
			}
			x = end
		}
	}
	return true
}

// Update replaces each value in r with what change makes of it.
func (m *Map[V]) Update(r Rect, change func(V) V) {
	if value, ok := m.Uniform(); ok && (r.Width == m.size || change(value) == value) {
		(*m.bands.Only())[0].value = change(value)
		return
	}
	m.adopt(r)
	m.blocks(r, func(b block) bool {
		if same := m.visit(b, func(_ Rect, v V) bool { return change(v) == v }); !same {
			m.update(b, change)
		}
		return true
	})
}

func (m *Map[V]) update(b block, change func(V) V) {
	if last := (b.rows.Hi-1)*m.pitch + b.columns.Hi; last == m.size && b.rows.Len() == 1 {
		b.columns.Hi = m.pitch // the padding of the last row follows its last byte
	}
	m.bands.Cut(b.rows, func(cells *[]cell[V]) []cell[V] { return slices.Clone(*cells) })
	for _, cells := range m.bands.All(b.rows) {
		m.spare = changed(m.spare[:0], *cells, b.columns, change)
		*cells, m.spare = m.spare, *cells
	}
	around := interval.Span{Lo: b.rows.Lo - 1, Hi: b.rows.Hi + 1}
	m.bands.Merge(around, func(a, b *[]cell[V]) bool { return slices.Equal(*a, *b) })
}

// changed appends the cells of a band after a change to some of its columns.
func changed[V comparable](to, cells []cell[V], columns interval.Span, change func(V) V) []cell[V] {
	x := 0
	extend := func(end int, value V) {
		switch {
		case end <= x:
			return
		case len(to) > 0 && to[len(to)-1].value == value:
			to[len(to)-1].end = end
		default:
			to = append(to, cell[V]{end, value})
		}
		x = end
	}
	for _, c := range cells {
		extend(min(c.end, columns.Lo), c.value)
		if end := min(c.end, columns.Hi); end > x {
			extend(end, change(c.value))
		}
		extend(c.end, c.value)
	}
	return to
}

// adopt takes the pitch of r, unless the map has a use for the one that it has.
func (m *Map[V]) adopt(r Rect) {
	if r.Dense() || r.Pitch == m.pitch {
		return
	}
	if value, ok := m.Uniform(); ok {
		m.reset(m.size, r.Pitch, value)
		return
	}
	if m.pitch > 1 {
		return
	}
	type part struct {
		rect  Rect
		value V
	}
	var parts []part
	for rect, value := range m.All(Of(interval.Span{Hi: m.size})) {
		parts = append(parts, part{rect, value})
	}
	m.reset(m.size, r.Pitch, parts[0].value)
	for _, p := range parts[1:] {
		m.Update(p.rect, func(V) V { return p.value })
	}
}

// blocks cuts r into blocks, and reports whether yield wanted them all.
func (m *Map[V]) blocks(r Rect, yield func(block) bool) bool {
	some := func(y0, y1, x0, x1 int) bool {
		return y0 >= y1 || x0 >= x1 || yield(block{interval.Span{Lo: y0, Hi: y1}, interval.Span{Lo: x0, Hi: x1}})
	}
	y, x := r.Extent.Lo/m.pitch, r.Extent.Lo%m.pitch
	switch {
	case r.Pitch == m.pitch: // each row may wrap around into the next
		rows := (r.Extent.Len()-r.Width)/r.Pitch + 1
		return some(y, y+rows, x, min(x+r.Width, m.pitch)) && some(y+1, y+1+rows, 0, x+r.Width-m.pitch)
	case !r.Dense():
		for run := range r.Runs() {
			if !m.blocks(Of(run), yield) {
				return false
			}
		}
		return true
	case x+r.Width <= m.pitch:
		return some(y, y+1, x, x+r.Width)
	}
	first, last := (r.Extent.Lo+m.pitch-1)/m.pitch, r.Extent.Hi/m.pitch
	return some(y, first, x, m.pitch) && some(first, last, 0, m.pitch) && some(last, last+1, 0, r.Extent.Hi%m.pitch)
}
