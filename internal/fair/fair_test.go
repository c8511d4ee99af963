package fair_test

import (
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/fair"
)

type rig struct{ fair.Queue[rune] }

func (r *rig) add(p fair.Priority, items string) *fair.Line[rune] {
	l := &fair.Line[rune]{Priority: p}
	for _, item := range items {
		r.Push(l, item)
	}
	return l
}

func (r *rig) serves(t *testing.T, want string) {
	t.Helper()
	var got []rune
	for r.Len() > 0 {
		got = append(got, r.Pop())
	}
	if string(got) != want {
		t.Errorf("served %q, want %q", string(got), want)
	}
}

func TestLinesOfOnePriorityTakeTurns(t *testing.T) {
	var r rig
	r.add(fair.Normal, "abcd")
	r.PushFront(r.add(fair.Normal, "2"), '1')
	r.serves(t, "a1b2cd")
}

func TestANewLineGoesBeforeTheOneThatWasJustServed(t *testing.T) {
	var r rig
	r.add(fair.Normal, "abc")
	r.Pop()
	r.add(fair.Normal, "1")
	r.serves(t, "1bc")
}

func TestAHigherPriorityGoesFirstAndALowerDoesNotStarve(t *testing.T) {
	var r rig
	run := strings.Repeat("h", fair.Patience)
	r.add(fair.Low, "lll")
	r.add(fair.Normal, "n")
	r.add(fair.High, run+run)
	r.serves(t, run+"ln"+run[1:]+"lhl")
}

func TestAHeldLineKeepsItsItemsAndGetsNoTurn(t *testing.T) {
	var r rig
	held := r.add(fair.High, "ab")
	r.add(fair.Low, "12")
	r.Hold(held)
	r.Hold(held)
	r.Push(held, 'c')
	r.serves(t, "12")
	r.Resume(held)
	r.Resume(held)
	r.serves(t, "abc")
}
