package engine

import (
	"container/list"
	"slices"
	"sort"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/port"
)

// A replica is what a device has of one buffer. The engine's lock guards it.
type replica struct {
	segments []*segment // disjoint, and in order
	widening bool       // they are being copied into one
}

// A segment is a span of a buffer in one allocation.
type segment struct {
	// These are set once.
	buffer *mem.Buffer
	span   driver.Span
	block  *mem.Block

	// The engine's lock guards these.
	turns
	pins    int           // by claims
	leaving bool          // it is being evicted or copied, and takes no new pin
	use     *list.Element // in Engine.recent, or nil once it is removed

	// children holds the sub-buffers and images that kernels have needed, by their spans in the
	// block. It is the pump's, until the segment is removed.
	children map[childKey]child
	subs     subs

	launched bool // a kernel has been given it, which only the pump knows
}

// overlapping returns the segments that share a byte with a span. The replica may be nil.
func (r *replica) overlapping(span driver.Span) []*segment {
	if r == nil {
		return nil
	}
	from := r.segments[r.index(span.Lo):]
	return from[:sort.Search(len(from), func(i int) bool { return from[i].span.Lo >= span.Hi })]
}

// index returns that of the first segment which ends after an offset.
func (r *replica) index(offset int) int {
	return sort.Search(len(r.segments), func(i int) bool { return r.segments[i].span.Hi > offset })
}

// serves reports whether a kernel can be given an access as an offset in the segment.
func (s *segment) serves(a *port.Access) bool {
	return !s.leaving && s.span.Lo <= a.Span.Lo && a.Span.Hi <= s.span.Hi && (s.span.Lo == 0 || s.span.Lo%a.Buffer.Stride() == 0)
}

func (s *segment) idle() bool { return s.pins == 0 && !s.leaving }

// local returns where a span of the buffer is in the block.
func (s *segment) local(span driver.Span) driver.Span { return span.Moved(-s.span.Lo) }

func (e *Engine) addSegmentLocked(b *mem.Buffer, span driver.Span, block *mem.Block) *segment {
	r := e.replicas[b]
	if r == nil {
		r = new(replica)
		e.replicas[b] = r
	}
	s := &segment{buffer: b, span: span, block: block}
	r.segments, s.use = slices.Insert(r.segments, r.index(span.Lo), s), e.recent.PushBack(s)
	return s
}

// removeSegmentLocked frees a segment that nothing is using.
func (e *Engine) removeSegmentLocked(s *segment) {
	r := e.replicas[s.buffer]
	i := r.index(s.span.Lo)
	if r.segments = slices.Delete(r.segments, i, i+1); len(r.segments) == 0 {
		delete(e.replicas, s.buffer)
	}
	e.recent.Remove(s.use)
	if s.use = nil; s.children == nil {
		e.putLocked(s.block)
		return
	}
	e.discardLocked(func() {
		s.dropChildren()
		e.pool.Return(s.block)
	})
}

// maxChildren bounds a segment's children. Beyond it they are all let go, and last
// only as long as the commands that use them.
const maxChildren = 256

type childKey struct {
	span  driver.Span
	image driver.Image // zero for a sub-buffer
}

type child struct {
	memory driver.Memory
	handle *cleanup.Ref
}

func (s *segment) dropChildren() {
	for _, c := range s.children {
		c.handle.Close()
	}
	clear(s.children)
}

// child returns a sub-buffer or image, which create makes if it is new, and holds
// it for a job.
func (s *segment) child(j *Job, key childKey, create func() (child, error)) (child, error) {
	c, ok := s.children[key]
	if !ok {
		var err error
		if c, err = create(); err != nil {
			return c, err
		}
		if s.children == nil {
			s.children = map[childKey]child{}
		} else if len(s.children) >= maxChildren {
			s.dropChildren()
		}
		s.children[key] = c
	}
	c.handle.Retain()
	j.held = append(j.held, c.handle)
	return c, nil
}
