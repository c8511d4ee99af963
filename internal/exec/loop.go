package exec

import (
	"time"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/hint"
)

// A Job is a loop over some units, which workers can share.
type Job interface {
	// Work does the chunks of a share. It is called on many workers at once.
	Work(*Worker, *Share)
	// Done is called once, after every call of Work has ended.
	Done(*Worker)
}

// How finely a part is cut, unless its chunks would then take too long. While tasks are queued, a
// worker that runs out of blocks has other work, so small chunks would cost their overhead for nothing.
const chunksPerPart, chunksPerPartInBacklog = 32, 2

const maxBlocks = 1 << 30

// Split starts a job of one or more units, and works on it. It may return before the job is done.
//
// The units are cut into equal parts, one for each worker, of at least grain units. The job is
// then posted where idle workers look. Each starts with the part that has its own number, so that
// launches of one size find their data in the same cache each time. It then takes from the ends
// of the others.
func (w *Worker) Split(job Job, units, grain int) {
	if units < 2*grain {
		defer job.Done(w)
		w.share = Share{hi: units}
		job.Work(w, &w.share)
		return
	}
	p := w.pool
	l, parts := p.loops.Get().(*loop), min(len(p.workers), units/grain)
	for i := range parts {
		hint.Of(&l.parts[i]).Claim()
	}
	perPart, most := chunksPerPart, firstChunk
	if p.backlogged() {
		perPart = chunksPerPartInBacklog
	}
	if p.slicing.Load() {
		most = 1
	}
	l.job, l.units, l.blocks, l.resume.Flow = job, units, min(units/grain, maxBlocks), w.flow
	l.least.Store(int32((l.blocks-1)/(parts*perPart) + 1))
	l.most.Store(int32(most))
	l.fastest.Store(0)
	l.left.Store(int64(l.blocks))
	l.used.Store(int32(parts))
	for i := range parts {
		l.parts[i].blocks.Store(pack(i*l.blocks/parts, (i+1)*l.blocks/parts))
	}
	post := &p.queues[w.ID].post
	post.loop.Store(l)
	version := (post.version.Load() + 1) | 1
	post.version.Store(version)
	p.wake(parts - 1)
	w.help(post, version)
}

// A post is where a worker shows the loop that it has split.
type post struct {
	loop    atomic.Pointer[loop]
	version atomic.Uint32 // odd while the loop may have blocks to take
}

// A loop is a job that is being shared, as equal blocks of units.
//
// Loops are reused, and nothing stops a worker from coming to one late. That does no harm. A
// worker that has taken a block has it from the job that is in the loop now, and that job cannot
// be done until the worker accounts for the block. Only then does it read the other fields.
type loop struct {
	parts         []part       // as many as there are workers
	used          atomic.Int32 // of the parts
	least, most   atomic.Int32 // blocks in a chunk; the second prevails
	job           Job
	units, blocks int
	resume        Task
	listed        atomic.Bool     // resume is in its flow
	fastest       atomic.Duration // of the chunks that were timed, or zero
	_             hint.CacheLine
	left          atomic.Int64 // blocks not yet accounted for
	_             hint.CacheLine
}

// A part is a run of blocks that nobody has taken yet.
type part struct {
	blocks atomic.Uint64 // the first and the end
	_      [len(hint.CacheLine{}) - 8]byte
}

func pack(lo, hi int) uint64 { return uint64(lo)<<32 | uint64(hi) }

func unpack(blocks uint64) (lo, hi int) { return int(blocks >> 32), int(uint32(blocks)) }

// take takes a quarter of the blocks, within bounds and from either end, so that chunks shrink as the part does.
func (p *part) take(front bool, least, most int) (lo, hi int) {
	for {
		old := p.blocks.Load()
		if lo, hi = unpack(old); lo == hi {
			return 0, 0
		}
		count := min(max((hi-lo+3)/4, least), most, hi-lo)
		if front && p.blocks.CompareAndSwap(old, pack(lo+count, hi)) {
			return lo, lo + count
		}
		if !front && p.blocks.CompareAndSwap(old, pack(lo, hi-count)) {
			return hi - count, hi
		}
	}
}

// help works on a posted loop, and takes it down if it has no block left.
func (w *Worker) help(post *post, version uint32) {
	l := post.loop.Load()
	defer w.leave(post, version)
	if w.join(l) {
		l.job.Work(w, &w.share)
	}
}

// join gives the worker a share of a loop, which it must leave. It reports whether that has a chunk.
func (w *Worker) join(l *loop) bool {
	parts := int(l.used.Load())
	w.share = Share{loop: l, part: w.ID % parts, parts: parts, left: parts, worker: w}
	if !w.share.take() {
		return false
	}
	w.flow = l.resume.Flow
	return true
}

func (w *Worker) leave(post *post, version uint32) {
	l, taken := w.share.loop, int64(w.share.taken)
	done := taken > 0 && l.left.Sub(taken) == 0
	if post != nil && (done || !w.share.paused) && post.version.Load() == version {
		post.version.CompareAndSwap(version, version+1)
	}
	if done {
		job := l.job
		if l.job = nil; !l.listed.Load() {
			w.pool.loops.Put(l)
		}
		job.Done(w)
	}
}

// A Share is the chunks of a job that one call of Work is to do.
type Share struct {
	lo, hi int   // the units of a chunk that has been taken, and that Next has yet to return
	loop   *loop // or nil, if there is only that chunk

	part, parts, left int // the part to take from, of how many, and how many it has yet to empty
	taken             int // blocks

	worker *Worker
	timed  int           // the blocks of the last chunk, if it was as large as it may be
	began  time.Duration // that chunk
	paused bool          // by the end of the worker's slice
}

// Shared reports whether other workers may have shares of the job.
func (s *Share) Shared() bool { return s.loop != nil }

// Next returns the units of the next chunk, if there is one.
func (s *Share) Next() (lo, hi int, ok bool) {
	if s.lo == s.hi && (s.loop == nil || s.pause() || !s.take()) {
		return 0, 0, false
	}
	lo, s.lo = s.lo, s.hi
	return lo, s.hi, true
}

// pause is called after each chunk, and reports whether to leave the rest for later.
func (s *Share) pause() bool {
	w := s.worker
	if s.timed > 0 {
		s.loop.adapt(s.timed, w.pool.now()-s.began)
	}
	if s.timed, s.paused = 0, w.overdue(); s.paused {
		w.list(s.loop)
	}
	return s.paused
}

func (s *Share) take() bool {
	for l := s.loop; s.left > 0; s.left-- {
		most := int(l.most.Load())
		if lo, hi := l.parts[s.part].take(s.left == s.parts, int(l.least.Load()), most); lo < hi {
			s.lo, s.hi, s.taken = l.unit(lo), l.unit(hi), s.taken+hi-lo
			if hi-lo == most {
				s.timed, s.began = most, s.worker.pool.now()
			}
			return true
		}
		if s.left == s.parts { // it will now look at all the others
			for i := range s.parts {
				hint.Of(&l.parts[i]).Fetch()
			}
		}
		if s.part++; s.part == s.parts {
			s.part = 0
		}
	}
	return false
}

// unit returns the first unit of a block.
func (l *loop) unit(block int) int {
	return block*(l.units/l.blocks) + block*(l.units%l.blocks)/l.blocks
}

// Cancel drops all the job's chunks that nobody has taken. Work must call it if it returns,
// or panics, before Next has said that there are no more.
func (s *Share) Cancel() {
	if s.loop == nil {
		return
	}
	for i := range s.loop.used.Load() {
		lo, hi := unpack(s.loop.parts[i].blocks.Swap(0))
		s.taken += hi - lo
	}
}
