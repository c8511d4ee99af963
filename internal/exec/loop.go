package exec

import (
	"sync"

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

// Split starts a job of one or more units, and works on it. It may return before the job is done.
//
// The units are cut into equal parts, one for each worker, of at least grain units. A worker
// starts with the part that has its own number, so that launches of one size find their data
// in the same cache each time. It then takes from what is left of the others.
func (w *Worker) Split(job Job, units, grain int) {
	if units < 2*grain {
		defer job.Done(w)
		w.share = Share{hi: units}
		job.Work(w, &w.share)
		return
	}
	l := loops.Get().(*loop)
	parts := min(len(w.pool.workers), units/grain)
	if cap(l.parts) < parts {
		l.parts = make([]part, parts)
	}
	l.job, l.parts, l.least = job, l.parts[:parts], max(grain, units/parts/32)
	each, extra := units/parts, units%parts
	for i := range l.parts {
		l.parts[i].lo, l.parts[i].units = i*each+min(i, extra), each+min(max(extra-i, 0), 1)
		l.parts[i].taken = atomic.Int64{}
	}
	l.left.Store(int64(units))
	l.users.Store(1)
	l.wanted.Store(int32(parts - 1))
	l.Run(w)
}

// A loop is a job that is being shared. It is the task of the workers that come to help.
type loop struct {
	task   Task
	job    Job
	parts  []part
	least  int          // units in a chunk
	wanted atomic.Int32 // helpers that have yet to be asked
	_      hint.CacheLine
	left   atomic.Int64 // units not yet accounted for
	_      hint.CacheLine
	users  atomic.Int32 // workers that are in Run, or will be
	_      hint.CacheLine
}

var loops = sync.Pool{New: func() any {
	l := new(loop)
	l.task.Runner = l
	return l
}}

// A part is a run of units, which workers take from the front.
type part struct {
	taken     atomic.Int64
	lo, units int
	_         [len(hint.CacheLine{}) - 24]byte
}

// Run implements Runner. The job may be done already, and then must not be touched.
func (l *loop) Run(w *Worker) {
	defer l.release()
	if l.wanted.Load() > 0 && l.left.Load() > 0 {
		l.recruit(w)
	}
	for i := range l.parts {
		w.share = Share{loop: l, part: &l.parts[(w.ID+i)%len(l.parts)]}
		if w.share.take() && l.work(w) {
			return
		}
	}
}

// recruit asks for the helpers that are still wanted. If too few are spinning, the one that
// takes the loop from the queue asks for the rest.
func (l *loop) recruit(w *Worker) {
	wanted := int(l.wanted.Swap(0))
	if wanted == 0 {
		return
	}
	p := w.pool
	l.users.Add(int32(wanted))
	if wanted -= p.mail(&l.task, wanted, w.ID+1); wanted == 0 {
		return
	}
	l.users.Sub(int32(wanted - 1))
	l.wanted.Store(int32(wanted - 1))
	p.queues[w.ID].push(&l.task)
	p.wake(wanted)
}

// work does a share that has its first chunk, and reports whether that was the end of the job.
func (l *loop) work(w *Worker) (done bool) {
	defer func() {
		if done = l.left.Sub(int64(w.share.units)) == 0; done {
			l.job.Done(w)
		}
	}()
	l.job.Work(w, &w.share)
	return false
}

func (l *loop) release() {
	if l.users.Dec() == 0 {
		l.job = nil
		loops.Put(l)
	}
}

// A Share is the chunks of a job that one call of Work is to do.
type Share struct {
	loop   *loop // or nil, if there is only one chunk
	part   *part
	lo, hi int // a chunk that has been taken, and that Next has yet to return
	units  int // in all the chunks taken
}

// Next returns the units of the next chunk, if there is one.
func (s *Share) Next() (lo, hi int, ok bool) {
	if s.lo == s.hi && (s.loop == nil || !s.take()) {
		return 0, 0, false
	}
	lo, s.lo = s.lo, s.hi
	return lo, s.hi, true
}

// take takes a quarter of what is left of the part, so that chunks shrink towards its end.
func (s *Share) take() bool {
	for p := s.part; ; {
		taken := int(p.taken.Load())
		left := p.units - taken
		if left == 0 {
			return false
		}
		units := max(left/4, s.loop.least)
		if left < units+s.loop.least {
			units = left
		}
		if p.taken.CompareAndSwap(int64(taken), int64(taken+units)) {
			s.lo, s.hi, s.units = p.lo+taken, p.lo+taken+units, s.units+units
			return true
		}
	}
}

// Cancel drops all the job's chunks that nobody has taken. Work must call it if it returns,
// or panics, before Next has said that there are no more.
func (s *Share) Cancel() {
	if s.loop == nil {
		return
	}
	for i := range s.loop.parts {
		p := &s.loop.parts[i]
		s.units += p.units - int(p.taken.Swap(int64(p.units)))
	}
}
