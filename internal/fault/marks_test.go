package fault

import (
	"errors"
	"testing"

	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/region"
)

const size = 100

func span(lo, hi int) *region.Box { return new(region.BoxOf(interval.Span{Lo: lo, Hi: hi})) }

// columns returns some of those of a buffer that is ten bytes wide.
func columns(lo, hi int) *region.Box { return new(region.Rows(lo, hi-lo, 10, 10).Box()) }

func TestAMarkStopsOnlyThoseWhoReadItsBytes(t *testing.T) {
	var m Marks
	l, f := new(Ledger), New(errors.New("boom"))
	if m.Add(size, span(5, 5), f, true); m.Any() || m.Find(span(0, size), l, 0) != nil {
		t.Error("an empty box has left a mark")
	}
	m.Add(size, columns(2, 4), f, true)
	for _, c := range []struct {
		box  *region.Box
		want *Fault
	}{
		{span(0, size), f}, {span(93, 94), f}, {columns(3, 6), f},
		{span(4, 12), nil}, {span(2, 2), nil}, {columns(4, 10), nil},
	} {
		if got := m.Find(c.box, l, 0); got != c.want {
			t.Errorf("found %v in %v, want %v", got, *c.box, c.want)
		}
	}
}

func TestHearingOfAFailureClearsOnlyUntouchedDataForLaterCommands(t *testing.T) {
	for _, touched := range []bool{false, true} {
		var m Marks
		l, a := new(Ledger), new(Account)
		f, before := fail(l, a, "boom"), l.Epoch()
		m.Add(size, span(0, 10), f, touched)
		l.Heard(f, a)
		earlier, later := m.Find(span(0, 10), l, before) == f, m.Find(span(0, 10), l, l.Epoch()) == f
		if !earlier || later != touched {
			t.Errorf("touched is %t: an earlier command is stopped: %t, and a later one: %t", touched, earlier, later)
		}
	}
}

func TestANewMarkReplacesAnyButAWorseOne(t *testing.T) {
	for _, c := range []struct{ oldTouched, newTouched, replaced bool }{
		{false, false, true}, {false, true, true}, {true, true, true}, {true, false, false},
	} {
		var m Marks
		older, newer := New(errors.New("older")), New(errors.New("newer"))
		m.Add(size, span(0, 10), older, c.oldTouched)
		m.Add(size, span(0, 10), newer, c.newTouched)
		if got := m.Find(span(0, 10), new(Ledger), 0); got == nil || (got == newer) != c.replaced {
			t.Errorf("%+v: found %v", c, got)
		}
	}
}

func TestOverwritingClearsTheMarksOfJustThoseBytes(t *testing.T) {
	var m Marks
	l, f := new(Ledger), New(errors.New("boom"))
	m.Add(size, span(10, 30), f, true)
	m.Clear(columns(0, 5))
	if !m.Any() || m.Find(columns(0, 5), l, 0) != nil || m.Find(columns(5, 10), l, 0) != f {
		t.Error("the marks are not those of the bytes that were left alone")
	}
	if m.Clear(columns(5, 10)); m.Any() {
		t.Error("marks remain after every byte was overwritten")
	}
	m.Add(size, span(0, size), f, true)
	if m.Reset(); m.Any() {
		t.Error("marks remain after Reset")
	}
}
