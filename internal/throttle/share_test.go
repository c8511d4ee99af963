package throttle

import (
	"testing"
	"time"
)

func TestAShareFindsRoomBesideOthersAndAllStayWithinTwoWindows(t *testing.T) {
	withWindow(t, Working, func(t *testing.T, r *rig) {
		for _, want := range []int{commands, commands / 2, commands / 4, 1, 1, 1} {
			if n := r.other(Working).fill(); n != want {
				t.Errorf("full after %d commands, want %d", n, want)
			}
		}
		r.fill()
		held := r.hold()
		if woke := r.complete(1); !woke || held() {
			t.Error("a submitter whose own commands are complete is still held")
		}
	})
}

func TestAShareIsReleasedByItsOwnCommands(t *testing.T) {
	withWindow(t, Working, func(t *testing.T, r *rig) {
		other := r.other(Working)
		other.fill()
		otherHeld := other.hold()
		n := r.fill()
		held := r.hold()
		if r.complete(n / 2); held() || !otherHeld() {
			t.Errorf("held: %t, and the other: %t", held(), otherHeld())
		}
		other.complete(commands)
	})
}

func TestBytesOfOneShareDoNotHoldAnother(t *testing.T) {
	withWindow(t, Working, func(t *testing.T, r *rig) {
		r.other(Working).Charge(bytes + 2)
		if r.Charge(bytes/2 - 1); r.Enter(0) {
			t.Error("full within its allowance")
		}
		if r.Charge(1); !r.Enter(0) {
			t.Error("not full beyond its allowance")
		}
	})
}

func TestAWaitEndsWhenItIsCancelled(t *testing.T) {
	withWindow(t, Working, func(t *testing.T, r *rig) {
		cancel, start := make(chan struct{}), time.Now()
		time.AfterFunc(3*tick, func() { close(cancel) })
		r.fill()
		if r.Wait(cancel); time.Since(start) != 3*tick {
			t.Errorf("waited for %v", time.Since(start))
		}
	})
}

func TestAWindowShrinksWhenTheShareThatItGrewForHasDrained(t *testing.T) {
	withWindow(t, Idle, func(t *testing.T, r *rig) {
		n := r.fill()
		r.Wait(nil)
		other := r.other(Working)
		other.fill()
		if r.complete(n); !other.Enter(0) {
			t.Error("another share still has the larger window")
		}
	})
}
