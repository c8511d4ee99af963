package sparse

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Read reads a square matrix of real or integer values in the Matrix Market
// format, which must have at least as many entries as rows. The memory that it
// takes follows what r holds, and not what its header claims.
func Read(r io.Reader) (*Matrix, error) {
	l := newLines(r)
	h, err := readHeader(l)
	if err != nil {
		return nil, err
	}
	entries, err := readEntries(l, h)
	if err != nil {
		return nil, err
	}
	return assemble(h, entries)
}

// An entry is an element, with the line that gave it.
type entry struct {
	row, column int32
	value       float64
	mirrored    bool // the line has its row and column the other way round
	line        int
}

func readEntries(l *lines, h header) (entries []entry, _ error) {
	var e entry
	for count := int64(0); ; count++ {
		words, err := l.fields()
		switch ended := errors.Is(err, io.EOF); {
		case ended && count == h.entries:
			return entries, nil
		case ended:
			return nil, fmt.Errorf("the file is truncated: it ends after %d of its %d entries", count, h.entries)
		case err != nil:
			return nil, err
		case count == h.entries:
			return nil, l.at(fmt.Errorf("there are more entries than the %d that the header gives", h.entries))
		}
		if err := h.parseEntry(&e, words); err != nil {
			err = l.at(err)
			if _, next := l.next(); errors.Is(next, io.EOF) && (count+1 < h.entries || len(words) < 3 && !h.dense) {
				return nil, fmt.Errorf("the file is truncated in entry %d of %d: %w", count+1, h.entries, err)
			}
			return nil, err
		}
		if e.line = l.number; !h.dense || e.value != 0 {
			entries = append(entries, e)
		}
		h.advance(&e)
	}
}

// advance moves e to the place of the next value of a dense matrix.
func (h header) advance(e *entry) {
	if e.row++; int64(e.row) < h.rows {
		return
	}
	if e.row, e.column = 0, e.column+1; h.symmetric {
		e.row = e.column
	}
}

func (h header) parseEntry(e *entry, words []string) (err error) {
	switch {
	case h.dense && len(words) != 1:
		return fmt.Errorf("expected one value, found %.60q", strings.Join(words, " "))
	case !h.dense && len(words) != 3:
		return fmt.Errorf("expected a row, a column and a value, found %.60q", strings.Join(words, " "))
	case !h.dense:
		if e.row, err = h.parseIndex(words[0]); err != nil {
			return err
		}
		if e.column, err = h.parseIndex(words[1]); err != nil {
			return err
		}
	}
	e.value, err = parseValue(words[len(words)-1])
	return err
}

func (h header) parseIndex(word string) (int32, error) {
	i, err := strconv.ParseInt(word, 10, 32)
	if err != nil || i < 1 || i > h.rows {
		return 0, fmt.Errorf("index %.30q is not a whole number from 1 to %d", word, h.rows)
	}
	return int32(i - 1), nil
}

// fortran turns the exponent of 1.5D+03 into one that Go reads.
var fortran = strings.NewReplacer("D", "e", "d", "e")

func parseValue(word string) (float64, error) {
	value, err := strconv.ParseFloat(fortran.Replace(word), 64)
	switch {
	case math.IsNaN(value) || math.IsInf(value, 0):
		return 0, fmt.Errorf("value %.30q is not a finite float64", word)
	case err != nil && strings.Contains(word, ","):
		return 0, fmt.Errorf("value %.30q is not a number: write a decimal point, and no commas", word)
	case err != nil:
		return 0, fmt.Errorf("value %.30q is not a number", word)
	}
	return value, nil
}

// assemble mirrors and sorts the entries. Those for one element are summed, as in
// a matrix that is saved straight from its assembly.
func assemble(h header, entries []entry) (*Matrix, error) {
	for _, e := range entries {
		if h.symmetric && e.row != e.column {
			entries = append(entries, entry{e.column, e.row, e.value, true, e.line})
		}
	}
	if len(entries) > maxEntries {
		return nil, fmt.Errorf("the matrix is too large: the limit on entries is %d, not %d", maxEntries, len(entries))
	}
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(int(a.row-b.row), int(a.column-b.column), a.line-b.line)
	})
	m := &Matrix{make([]int32, h.rows+1), make([]int32, 0, len(entries)), make([]float64, 0, len(entries))}
	for k, e := range entries {
		before := entries[max(k-1, 0)]
		if k == 0 || before.row != e.row || before.column != e.column {
			m.Starts[e.row+1]++
			m.Columns, m.Values = append(m.Columns, e.column), append(m.Values, e.value)
			continue
		}
		if before.mirrored != e.mirrored {
			return nil, fmt.Errorf(`line %d: line %d has already set element (%d, %d); a file that holds both triangles must say "general"`,
				e.line, before.line, e.row+1, e.column+1)
		}
		sum := &m.Values[len(m.Values)-1]
		if *sum += e.value; math.IsInf(*sum, 0) {
			return nil, fmt.Errorf("line %d: the entries for element (%d, %d) add up to more than a float64 holds", e.line, e.row+1, e.column+1)
		}
	}
	for i := range h.rows {
		m.Starts[i+1] += m.Starts[i]
	}
	return m, nil
}

// WriteVector writes x as a Matrix Market array of one column, with enough digits
// to read back the same bits.
func WriteVector(w io.Writer, x []float64) error {
	b := bufio.NewWriter(w)
	fmt.Fprintf(b, "%%%%MatrixMarket matrix array real general\n%d 1\n", len(x))
	for _, value := range x {
		fmt.Fprintln(b, value)
	}
	return b.Flush()
}
