package engine

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/port"
)

// Before its data is fetched, a job claims all the memory that it needs: a segment for each access,
// and its scratch. It gets all of that or none, and keeps it until its command is complete. A job
// that has its claim needs no other job's memory, so claims cannot deadlock.

// A claim is a job's part of that. The engine's lock guards it.
type claim struct {
	segments []*segment // by access; nil for one that is empty, or has none yet
	granted  bool
	loads    bool // it got a new segment
	tight    bool // it asks for not a byte more than it needs
	unissued bool // it is counted in Queue.ahead
	staging  hand // those of its leases that are for views, and have yet to be used

	overtook  *reservation // or nil
	footprint int64        // that it has counted there
}

// A want is a segment that a job lacks.
type want struct {
	buffer *mem.Buffer
	span   driver.Span
	stride int // of which the span starts at a multiple
}

// Claim asks for the memory of a job that is not empty. Unless it is granted at once, [Owner.Claimed]
// will be called. It reports whether it has woken a goroutine.
func (e *Engine) Claim(j *Job) (granted, woke bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	q := j.Queue
	at, _ := slices.BinarySearchFunc(q.claims, j.Order, func(other *Job, order uint64) int { return cmp.Compare(other.Order, order) })
	var few [4]want
	if wants := e.surveyLocked(j, few[:0]); (at == 0 || len(wants) == 0) && e.pager.admitsLocked(j, wants) && e.grantLocked(j, wants, nil) {
		return true, false
	}
	if r := e.pager.reserved; at == 0 && r != nil && r.job.Queue == q { // that job is no longer the next
		e.pager.reserved = nil
	}
	if q.claims = slices.Insert(q.claims, at, j); len(q.claims) == 1 {
		e.pager.claimants = append(e.pager.claimants, q)
	}
	return false, e.pager.wakeLocked()
}

// Unclaim ends a job's claim, if it has one. Its scratch stays until [Engine.Release].
func (e *Engine) Unclaim(j *Job) (woke bool) {
	if !j.granted {
		return false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, s := range j.segments {
		if s != nil {
			s.pins--
		}
	}
	if j.loads {
		j.Queue.loading--
	}
	if e.pager.granted--; j.overtook != nil {
		j.overtook.overtaking -= j.footprint
	}
	j.issuedLocked()
	clear(j.segments)
	j.claim = claim{segments: j.segments[:0]}
	return e.pager.wakeLocked()
}

// issuedLocked notes that a job is no longer waiting for the pump.
func (j *Job) issuedLocked() {
	if j.unissued {
		j.unissued = false
		j.Queue.ahead--
	}
}

// surveyLocked finds the segments that a job can use, and appends those that it lacks to a list.
func (e *Engine) surveyLocked(j *Job, wants []want) []want {
	j.segments = j.segments[:0]
	for i := range j.Command.Accesses {
		var s *segment
		if a := &j.Command.Accesses[i]; a.Span.Len() > 0 {
			if s = e.findLocked(a); s == nil || j.tight {
				wants = append(wants, e.wantLocked(a, j.tight))
			}
		}
		j.segments = append(j.segments, s)
	}
	if wants = merge(wants); !j.tight {
		return wants
	}
	return slices.DeleteFunc(wants, func(w want) bool {
		there := e.replicas[w.buffer].overlapping(w.span)
		return len(there) == 1 && there[0].span == w.span && there[0].block.Size == w.span.Len() && !there[0].leaving
	})
}

func (e *Engine) findLocked(a *port.Access) *segment {
	if r := e.replicas[a.Store.Memory()]; r != nil {
		if i := r.index(a.Span.Lo); i < len(r.segments) && r.segments[i].serves(a) {
			return r.segments[i]
		}
	}
	return nil
}

// wantLocked returns the segment to make for an access. Unless memory is tight, it has room for those
// that are likely to follow: the rest of a small buffer, of a window's rows, or of a run of small views.
func (e *Engine) wantLocked(a *port.Access, tight bool) want {
	const smallBuffer, smallView = 1 << 20, 64 << 10
	b := a.Store.Memory()
	w := want{b, a.Span, a.Buffer.Stride()}
	switch box := a.Buffer.Box; {
	case tight:
	case int64(b.Size) <= min(smallBuffer, e.limit/16, e.Info.MaxAlloc):
		w.span = b.Whole()
	case box != nil && box.Size[1] > 1:
		w.span.Lo -= w.span.Lo % box.RowPitch
		w.span.Hi = min(w.span.Hi+box.RowPitch-1-(w.span.Hi-1)%box.RowPitch, b.Size)
	default:
		views := max(int(min(smallView, e.limit/64))/w.span.Len(), 1)
		more := driver.Span{Lo: w.span.Hi, Hi: min(w.span.Lo+views*w.span.Len(), b.Size)}
		if len(e.replicas[b].overlapping(more)) == 0 {
			w.span.Hi = more.Hi
		}
	}
	return w
}

// merge joins the wants that overlap.
func merge(wants []want) []want {
	slices.SortFunc(wants, func(a, b want) int { return cmp.Or(cmp.Compare(a.buffer.ID, b.buffer.ID), a.span.Lo-b.span.Lo) })
	merged := wants[:0]
	for _, w := range wants {
		for last := len(merged) - 1; last >= 0 && merged[last].buffer == w.buffer && merged[last].span.Overlaps(w.span); last-- {
			o := merged[last]
			w.span, w.stride = driver.Span{Lo: min(w.span.Lo, o.span.Lo), Hi: max(w.span.Hi, o.span.Hi)}, lcm(w.stride, o.stride)
			w.span.Lo -= w.span.Lo % w.stride
			merged = merged[:last]
		}
		merged = append(merged, w)
	}
	return merged
}

func lcm(a, b int) int {
	gcd := a
	for rest := b; rest != 0; {
		gcd, rest = rest, gcd%rest
	}
	return a / gcd * b
}

// obstructedLocked reports whether other segments are in the way of a want.
func (e *Engine) obstructedLocked(w want) bool {
	r := e.replicas[w.buffer]
	return r != nil && (r.widening || len(r.overlapping(w.span)) > 0)
}

// sizesOf appends those of the blocks that a job needs: for its wants, for its scratch, and for the views
// that must be staged since they are not aligned.
func (e *Engine) sizesOf(j *Job, wants []want, sizes []int) []int {
	for _, w := range wants {
		sizes = append(sizes, w.span.Len())
	}
	for i := range j.Command.Scratch {
		sizes = append(sizes, j.Command.Scratch[i].Size)
	}
	for i := range j.Command.Launches {
		for _, arg := range j.Command.Launches[i].Args {
			if arg.Kind == port.ViewArg && j.offsetOf(int(arg.N), wants)%e.Info.Align != 0 {
				sizes = append(sizes, j.Command.Accesses[arg.N].Span.Len())
			}
		}
	}
	for i, size := range sizes {
		if size > 0 && !j.tight {
			sizes[i] = e.pool.SizeClass(size)
		}
	}
	return sizes
}

// offsetOf returns where an access will be in its segment.
func (j *Job) offsetOf(access int, wants []want) int {
	a := &j.Command.Accesses[access]
	at, _ := slices.BinarySearchFunc(wants, a, func(w want, a *port.Access) int {
		return cmp.Or(cmp.Compare(w.buffer.ID, a.Store.Memory().ID), w.span.Hi-a.Span.Hi)
	})
	switch {
	case a.Span.Len() == 0:
		return 0
	case at < len(wants) && wants[at].buffer == a.Store.Memory() && wants[at].span.Contains(a.Span):
		return a.Span.Lo - wants[at].span.Lo
	}
	return a.Span.Lo - j.segments[access].span.Lo
}

// grantLocked gives a job all that it needs, if that takes no call of the driver. The blocks come
// from the pool, and before that from a hand of them, which may be nil.
func (e *Engine) grantLocked(j *Job, wants []want, from *hand) bool {
	if slices.ContainsFunc(wants, e.obstructedLocked) {
		return false
	}
	var fewSizes [8]int
	var fewBlocks [8]*mem.Block
	blocks, reserved := fewBlocks[:0], e.pager.reservedFromLocked(j)
	for i, size := range e.sizesOf(j, wants, fewSizes[:0]) {
		b := from.take(size)
		if b == nil && (reserved == nil || reserved.needed == 0) {
			b = e.pool.Take(size, j.Sequence.lastLease(i-len(wants))) // a graph need not change if its scratch stays put
		}
		if b == nil && size > 0 {
			e.putLocked(blocks...)
			return false
		}
		blocks = append(blocks, b)
	}

	if j.overtook = reserved; reserved != nil {
		j.footprint = e.footprintLocked(j, wants)
		reserved.overtaking += j.footprint
	}
	for i, w := range wants {
		e.addSegmentLocked(w.buffer, w.span, blocks[i])
	}
	for i, s := range j.segments {
		if a := &j.Command.Accesses[i]; len(wants) > 0 && a.Span.Len() > 0 {
			s = e.findLocked(a)
		}
		if j.segments[i] = s; s != nil {
			s.pins++
			e.recent.MoveToBack(s.use)
		}
	}
	for _, b := range blocks[len(wants):] {
		e.lease(j, b)
	}
	j.staging = append(j.staging, j.Leases[len(j.Command.Scratch):]...)
	j.Queue.ahead++
	if j.granted, j.unissued, j.loads = true, true, len(wants) > 0; j.loads {
		j.Queue.loading++
	}
	e.pager.granted++
	return true
}

// lease gives a job a block, which may be nil, until it is released.
func (e *Engine) lease(j *Job, b *mem.Block) {
	if j.Leases = append(j.Leases, b); b != nil {
		e.Scratch.Add(b.Size)
	}
}

// A hand is blocks that have been got for a job.
type hand []*mem.Block

// take removes a block of one of some sizes, or returns nil.
func (h *hand) take(sizes ...int) (b *mem.Block) {
	if h == nil {
		return nil
	}
	if i := slices.IndexFunc(*h, func(b *mem.Block) bool { return slices.Contains(sizes, b.Size) }); i >= 0 {
		b = (*h)[i]
		*h = slices.Delete(*h, i, i+1)
	}
	return b
}
