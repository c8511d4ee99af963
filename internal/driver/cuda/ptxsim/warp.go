package ptxsim

import (
	"fmt"
	"iter"
	"math/bits"
)

const warpSize = 32

// A collective is the part of a shuffle or a vote that involves other lanes.
type collective struct {
	members slot
	source  laneChooser // nil for a vote
	inRange slot        // a shuffle's second result
	tally   func(ayes, voters uint32) uint64
}

// A laneChooser returns the lane that a shuffle reads, and whether it is in
// range. The bits set in segment keep a lane within its part of the warp.
type laneChooser func(lane, b, segment, bound int) (int, bool)

var shuffles = map[string]laneChooser{
	"shfl.sync.up.b32":   func(lane, b, _, bound int) (int, bool) { return lane - b, lane-b >= bound },
	"shfl.sync.down.b32": func(lane, b, _, bound int) (int, bool) { return lane + b, lane+b <= bound },
	"shfl.sync.bfly.b32": func(lane, b, _, bound int) (int, bool) { return lane ^ b, lane^b <= bound },
	"shfl.sync.idx.b32": func(lane, b, segment, bound int) (int, bool) {
		source := lane&segment | b&^segment
		return source, source <= bound
	},
}

type vote struct {
	result scalar
	tally  func(ayes, voters uint32) uint64
}

var votes = map[string]vote{
	"vote.sync.any.pred":   {pred, func(ayes, _ uint32) uint64 { return truth(ayes != 0) }},
	"vote.sync.all.pred":   {pred, func(ayes, voters uint32) uint64 { return truth(ayes == voters) }},
	"vote.sync.ballot.b32": {b32, func(ayes, _ uint32) uint64 { return uint64(ayes) }},
}

// lanes yields the positions of the bits set in a mask.
func lanes(mask uint32) iter.Seq[int] {
	return func(yield func(int) bool) {
		for m := mask; m != 0; m &= m - 1 {
			if !yield(bits.TrailingZeros32(m)) {
				return
			}
		}
	}
}

// members returns the member mask of the collective that t stands at.
func (t *thread) members() uint32 { return uint32(t.slots[t.stopped.collective.members]) }

// runWarp runs a warp until each of its threads has exited or reached a barrier.
func (b *block) runWarp(warp []thread) error {
	for {
		var live, waiting uint32
		for lane := range warp {
			t := &warp[lane]
			if t.stopped == nil {
				if err := b.resume(t); err != nil {
					return err
				}
			}
			live |= uint32(truth(!t.at(opExit))) << lane
			waiting |= uint32(truth(t.at(opCollective))) << lane
		}
		if waiting == 0 {
			return nil
		}
		if err := b.releaseCollective(warp, live, waiting); err != nil {
			return err
		}
	}
}

// releaseCollective completes one shuffle or vote whose live members have all
// arrived. No thread of the warp can run, so it is an error if there is none.
func (b *block) releaseCollective(warp []thread, live, waiting uint32) error {
	for lane := range lanes(waiting) {
		t := &warp[lane]
		in, members := t.stopped, t.members()
		switch {
		case members>>lane&1 == 0:
			return b.fault(t, in, fmt.Errorf("member mask %#x omits the thread's own lane", members))
		case in.collective.source != nil && members>>len(warp) != 0:
			return b.fault(t, in, fmt.Errorf("member mask %#x names a lane that a warp of %d threads lacks", members, len(warp)))
		}
		if group := members & live; arrived(warp, group, in, members) {
			complete(warp, group, in)
			return nil
		}
	}
	t := &warp[bits.TrailingZeros32(waiting)]
	return b.fault(t, t.stopped, fmt.Errorf("not every live lane of member mask %#x reaches this instruction with that mask", t.members()))
}

func arrived(warp []thread, group uint32, in *instruction, members uint32) bool {
	for lane := range lanes(group) {
		if t := &warp[lane]; t.stopped != in || t.members() != members {
			return false
		}
	}
	return true
}

// complete gives the lanes of a group their results, and lets them go on.
func complete(warp []thread, group uint32, in *instruction) {
	var values [warpSize]uint64
	for lane := range values {
		values[lane] = poison
	}
	var ayes uint32
	for lane := range lanes(group) {
		values[lane] = warp[lane].slots[in.a]
		ayes |= uint32(values[lane]&1) << lane
	}
	c := in.collective
	for lane := range lanes(group) {
		warp[lane].stopped = nil
		r := warp[lane].slots
		if c.source == nil {
			r[in.d] = c.tally(ayes, group)
			continue
		}
		clamp, segment := int(r[in.c]%warpSize), int(r[in.c]>>8%warpSize)
		source, ok := c.source(lane, int(r[in.b]%warpSize), segment, lane&segment|clamp&^segment)
		if !ok {
			source = lane
		}
		r[in.d], r[c.inRange] = values[source], truth(ok)
	}
}
