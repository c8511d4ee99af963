package engine

import (
	"errors"
	"slices"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/region"
)

// evictOldestLocked evicts the idle segments that were used longest ago, but for some, until a
// number of bytes are on their way out.
func (p *pager) evictOldestLocked(bytes int, spared []*segment) {
	kept := map[*segment]bool{}
	for _, s := range spared {
		kept[s] = true
	}
	for at := p.recent.Front(); at != nil && p.evicting < bytes; at = at.Next() {
		if s := at.Value.(*segment); s.idle() && !kept[s] {
			p.evictLocked(s)
		}
	}
}

// evictLocked starts a download of what only an idle segment has, after which the segment is freed.
func (p *pager) evictLocked(s *segment) {
	s.leaving = true
	p.evicting += s.block.Size
	t := &Transfer{Buffer: s.buffer, Box: new(region.BoxOf(s.span)), Download: true, Done: p.Evicted, mover: &p.down, segment: s, evicts: true}
	if changed, _ := t.stale(s); len(changed) > 0 {
		t.Queue = &p.evictor
	}
	t.mover.pushLocked(t, t.Queue)
}

// evictedLocked ends an eviction. If that has failed, the segment stays with its data.
func (p *pager) evictedLocked(t *Transfer) {
	s := t.segment
	if p.evicting -= s.block.Size; t.Err == nil || s.buffer.Freed() {
		p.evictions++
		p.removeSegmentLocked(s)
	} else if s.leaving = false; len(p.claimants) > 0 {
		p.failure = t.Err
	}
	p.retired.Broadcast()
	p.wakeLocked()
}

// widenLocked gives all of a buffer one segment, in place of those that it has. Their contents stay on
// the device. It reports whether a job that needs this must wait.
func (p *pager) widenLocked(j *Job, b *mem.Buffer) (wait bool, err error) {
	inUse := func() bool {
		r := p.replicas[b]
		return r == nil || slices.ContainsFunc(r.segments, func(s *segment) bool { return !s.idle() || s.taken })
	}
	if r := p.replicas[b]; len(r.overlapping(b.Whole())) == 0 || r.segments[0].span == b.Whole() && r.segments[0].idle() {
		return false, nil // it has changed since the job looked
	}
	if inUse() {
		return true, nil
	}
	size := p.pool.SizeClass(b.Size)
	blocks, wait, err := p.obtainLocked(j, []int{size}, int64(size))
	if len(blocks) == 0 || inUse() {
		p.putLocked(blocks...)
		return wait, err
	}

	r := p.replicas[b]
	parts := slices.Clone(r.segments)
	for _, s := range parts {
		s.leaving, s.taken = true, true
	}
	r.widening = true
	p.unlocked(func() {
		err = p.withLane(p.drain, func(lane driver.Lane) error { return gather(lane, blocks[0], parts) })
	})
	r.widening = false
	for _, s := range parts {
		if s.leaving = false; err == nil {
			p.removeSegmentLocked(s)
		}
	}
	if err == nil {
		p.addSegmentLocked(b, b.Whole(), blocks[0])
	} else {
		p.putLocked(blocks...)
	}
	for _, s := range parts {
		p.passTurnLocked(s)
	}
	return false, err
}

// gather copies segments to their places in a block of their whole buffer, and waits for that.
func gather(lane driver.Lane, whole *mem.Block, parts []*segment) (err error) {
	for _, s := range parts {
		size := s.span.Len()
		src := driver.Place{Memory: s.block.Memory, RowPitch: size, SlicePitch: size}
		dst := driver.Place{Memory: whole.Memory, Offset: s.span.Lo, RowPitch: size, SlicePitch: size}
		if err = lane.Copy(dst, src, [3]int{size, 1, 1}); err != nil {
			break
		}
	}
	_, finishErr := lane.Finish()
	return errors.Join(err, finishErr)
}
