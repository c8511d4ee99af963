package graph

import (
	"slices"
	"time"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/port"
)

// chunkTime is the most that a chunk is expected to take, if a unit takes less.
const chunkTime = 50 * time.Microsecond

// A job is a kernel that runners share, one pass at a time. Each takes chunks until
// there are none left, and the last to leave starts the next pass.
type job struct {
	pass         int // or -1, while its first runner gets its scratch
	units, chunk int
	runners      int

	_    cacheLine
	next atomic.Int64 // the first unit not yet taken; runners add to it without the lock
	_    cacheLine
}

func (j *job) chunksLeft() int {
	return (max(j.units-int(j.next.Load()), 0) + j.chunk - 1) / j.chunk
}

// divisible reports whether n is worth sharing.
func divisible(n *node) bool {
	return n.weight > batchTime && slices.ContainsFunc(n.cmd.Passes, func(p port.Pass) bool { return p.Units > 1 })
}

// share makes a job of n.
func (p *workerPool) share(n *node) {
	if n.more().job == nil {
		n.job = new(job)
	}
	if n.begin(); n.timed {
		n.start = now()
	}
	if len(n.cmd.Scratch) > 0 {
		p.open(n, -1, 1, 1)
	} else {
		p.nextPass(n, 0)
	}
}

// nextPass opens n's first pass from the given one that has any units, or finishes n.
func (p *workerPool) nextPass(n *node, pass int) {
	for ; pass < len(n.cmd.Passes) && !n.failed(); pass++ {
		if next := &n.cmd.Passes[pass]; next.Units > 0 {
			n.touched = true
			p.open(n, pass, next.Units, p.chunkSize(next))
			return
		}
	}
	if n.timed {
		n.end, n.worker = now(), shared
	}
	p.s.finish(n)
}

// shared stands for the workers of a job, who each trace their own part.
const shared = -1

func (p *workerPool) open(n *node, pass, units, chunk int) {
	j := n.job
	j.pass, j.units, j.chunk = pass, units, chunk
	j.next.Store(0)
	p.jobs = append(p.jobs, n)
}

// chunkSize aims at a few chunks for each worker, so that they end together, and
// at chunks that take long enough to be worth taking.
func (p *workerPool) chunkSize(pass *port.Pass) int {
	cost := pass.Cost.Load()
	if cost == 0 {
		return min(pass.Units/(16*p.size)+1, 4096)
	}
	unitsIn := func(d time.Duration) int { return int(int64(d) * 1000 / cost) }
	return max(min(pass.Units/(4*p.size), unitsIn(chunkTime)), unitsIn(minBatchTime), 1)
}

// join makes r one of the runners of the oldest job.
func (p *workerPool) join(r *runner) bool {
	n := p.jobs[0]
	if j := n.job; j.pass < 0 {
		p.jobs = slices.Delete(p.jobs, 0, 1)
	} else if cost := n.cmd.Passes[j.pass].Cost.Load(); r.worker == 0 && (cost == 0 || cost > int64(helpTime)*1000 || !r.wants(n)) {
		return false
	}
	n.job.runners++
	p.running++
	r.job = n
	return true
}

// executeJob is execute for a job.
func (r *runner) executeJob(done <-chan struct{}) {
	s, n := r.pool.s, r.job
	j, units, stamp := n.job, 0, r.pool.stamp
	s.unlock()
	start, returned := now(), false
	defer func() {
		if !returned { // the goroutine is ending
			s.unlock()
		}
	}()
	protect(func() error {
		if j.pass < 0 {
			j.next.Store(1)
			return s.leaseOnHost(n)
		}
		for body := n.cmd.Passes[j.pass].Body; !isClosed(done); {
			lo := int(j.next.Add(int64(j.chunk))) - j.chunk
			if lo >= j.units {
				break
			}
			hi := lo + min(j.chunk, j.units-lo)
			body.Run(lo, hi)
			units += hi - lo
		}
		return nil
	}, func(err error) {
		end := now()
		if err != nil {
			j.next.Store(int64(j.units))
		} else if units > 0 {
			revise(n.cmd.Passes[j.pass].Cost, float64(end-start), units)
		}
		s.lock()
		if s.log != nil && units > 0 {
			s.logWork(n, r.worker, start, end)
		}
		if err != nil && !n.failed() {
			n.err = err
		}
		r.leave()
		if end-start > spinTime {
			r.pool.revoke(stamp)
		}
	})
	returned = true
}

func (r *runner) leave() {
	p, n := r.pool, r.job
	j := n.job
	r.job = nil
	p.running--
	if j.runners--; j.chunksLeft() > 0 {
		return
	}
	if i := slices.Index(p.jobs, n); i >= 0 {
		p.jobs = slices.Delete(p.jobs, i, i+1)
	}
	if j.runners == 0 {
		p.nextPass(n, j.pass+1)
		p.s.settle()
	}
}
