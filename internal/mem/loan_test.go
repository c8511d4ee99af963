package mem

import (
	"errors"
	"sync"
	"testing"

	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/region"
)

func write(l *Loan, lo, hi int) error { return l.Write(interval.Span{Lo: lo, Hi: hi}, span(lo, hi)) }

// peek borrows memory and returns it at once.
func peek(memory []byte) error {
	l, err := Borrow(memory)
	if err == nil {
		l.Return()
	}
	return err
}

func is(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

func TestMemoryThatLoansShareCannotBeWrittenUntilOneIsLeft(t *testing.T) {
	memory := make([]byte, 100)
	left, right, third := must(Borrow(memory[:60])), must(Borrow(memory[40:])), must(Borrow(memory[40:60]))
	defer left.Return()
	is(t, "the first loan's own part", write(left, 0, 40), nil)
	is(t, "the second loan's own part", write(right, 20, 60), nil)
	is(t, "a shared byte, by the first", write(left, 0, 41), ErrAliased)
	is(t, "a shared byte, by the second", write(right, 19, 20), ErrAliased)
	right.Return()
	is(t, "with two loans left", write(left, 0, 60), ErrAliased)
	third.Return()
	is(t, "with one loan left", write(left, 0, 60), nil)
	is(t, "borrowing what it has written since", peek(memory[50:]), ErrAliased)
}

func TestWrittenMemoryCannotBeBorrowedUntilItIsReturned(t *testing.T) {
	memory := make([]byte, 100)
	l := must(Borrow(memory))
	is(t, "writing", write(l, 40, 60), nil)
	is(t, "borrowing its first byte", peek(memory[:41]), ErrAliased)
	is(t, "borrowing its last byte", peek(memory[59:]), ErrAliased)
	is(t, "borrowing what is before it", peek(memory[:40]), nil)
	is(t, "borrowing what is after it", peek(memory[60:]), nil)
	is(t, "writing after those have gone", write(l, 0, 100), nil)
	l.Return()
	is(t, "borrowing after the return", peek(memory), nil)
}

func TestAWindowMayBeWrittenAroundALoanInItsGaps(t *testing.T) {
	memory := make([]byte, 100)
	whole, gap := must(Borrow(memory)), must(Borrow(memory[15:20]))
	defer whole.Return()
	defer gap.Return()
	for width, want := range map[int]error{5: nil, 6: ErrAliased} {
		window := region.Rows(0, width, 10, 10)
		is(t, "writing a window", whole.Write(window.Extent, new(window.Box())), want)
	}
}

func TestAWriteAndABorrowThatRaceNeverBothSucceed(t *testing.T) {
	memory := make([]byte, 100)
	for range 1000 {
		first := must(Borrow(memory))
		var group sync.WaitGroup
		var writeErr error
		group.Go(func() { writeErr = write(first, 0, 100) })
		second, err := Borrow(memory)
		group.Wait()
		if first.Return(); err == nil {
			second.Return()
			is(t, "writing", writeErr, ErrAliased)
		}
	}
}
