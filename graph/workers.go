package graph

import (
	"runtime"
	"time"
)

// A workerPool runs the host's kernels. Its workers start when there is work, spin
// briefly when there is none, and then sleep. Goroutines that wait help them.
//
// Cheap nodes are taken in batches (batch.go), and costly ones are shared out in
// chunks (job.go). Which is which comes from timing each kernel as it runs.
type workerPool struct {
	s      *scheduler
	size   int           // the most runners at once
	cheap  time.Duration // a kernel that takes no longer is not worth handing over
	ready  fifo
	weight time.Duration // of all in ready
	jobs   []*node       // with chunks left
	costly int           // incomplete commands that are anything but cheap host kernels
	stamp  uint32        // of the latest batch
	// handed is set while ready holds work that was released by something other than a
	// runner or a submitter. Nobody is about to add to that, or to come back for it.
	handed bool

	running  int       // workers and waiters that have claimed something
	batches  []*runner // those of them with several nodes
	spinning int       // workers that are awake and looking
	sleeping []*runner
	started  int
	stopped  bool

	board
}

// urgentTime is how much work is worth a worker's coming at once.
const urgentTime = time.Microsecond

// cheapTime returns about what it costs to move a node to another core and back, which
// grows with the cores that share the lock.
func cheapTime(workers int) time.Duration {
	return time.Duration(max(min(workers, runtime.NumCPU(), 8), 2)) * 250 * time.Nanosecond
}

func (p *workerPool) push(n *node) {
	if n.stage = stageReady; n.weight > p.cheap {
		n.weight = n.weigh() // it may have been timed since it was submitted
	}
	p.weight += min(n.weight, batchTime)
	p.ready.push(n)
}

func (p *workerPool) pop() *node {
	n := p.ready.pop()
	p.weight -= min(n.weight, batchTime)
	return n
}

func (p *workerPool) hasWork() bool { return p.ready.len > 0 || len(p.jobs) > 0 }

// allCheap reports whether the graph holds a modest number of commands, none of
// which another core could speed up. They are best run by their submitter, when it
// has a batch of them or waits, and workers take them only if it does neither soon.
func (p *workerPool) allCheap() bool { return p.costly == 0 && p.s.stats.InFlight <= 4096 }

// urgent returns how many runners could start at once on work that is worth moving.
func (p *workerPool) urgent() int {
	switch {
	case len(p.jobs) > 0:
		return p.jobs[0].job.chunksLeft() + p.ready.len
	case p.weight < urgentTime || p.allCheap():
		if p.handed {
			return min(p.ready.len, 1)
		}
		return 0
	}
	return min(p.ready.len, int(p.weight/urgentTime))
}

// advertise tells spinners of a change, and wakes workers if they are needed: for
// work, or to watch for a batch that stalls.
func (p *workerPool) advertise() {
	urgent, work, progress := 0, p.hasWork(), uint64(p.stamp)
	if p.handed = p.handed && work; work {
		urgent = min(p.urgent(), p.size-p.running)
	}
	if p.spinning < max(urgent, 1) && (work || len(p.batches) > 0) {
		p.recruit(max(urgent, 1))
	}
	// While cheap work is being added or taken briskly, its notice keeps changing.
	if p.allCheap() {
		progress += p.s.seq / 16
	}
	if urgent > 0 || p.issued > 0 {
		p.postTickets(min(urgent, p.spinning+p.s.waiters.spinning))
	}
	p.postNotice(work, progress)
}

// recruit wakes workers until a number of them are looking for work.
func (p *workerPool) recruit(n int) {
	for p.spinning < n && p.running+p.spinning < p.size && p.wake() {
		p.spinning++
	}
}

func (p *workerPool) wake() bool {
	if last := len(p.sleeping) - 1; last >= 0 {
		p.s.later(&p.sleeping[last].bell)
		p.sleeping = p.sleeping[:last]
		return true
	}
	if p.started == p.size {
		return false
	}
	p.started++
	r := &runner{pool: p, worker: p.started}
	r.bell.init()
	p.s.start(r.work)
	return true
}

func (p *workerPool) stop() {
	p.stopped = true
	for _, r := range p.sleeping {
		p.s.later(&r.bell)
	}
	p.sleeping = nil
}

// work is a worker's life. It starts counted among the spinning.
func (r *runner) work() {
	p, s := r.pool, r.pool.s
	exited := true
	defer func() {
		if exited { // a kernel called runtime.Goexit
			s.lock()
			p.spinning++
			s.start(r.work)
			s.unlock()
		}
	}()
	s.lock()
	for !p.stopped {
		for p.claim(r) {
			submitted := s.stats.Submitted
			p.spinning--
			r.execute(nil)
			p.spinning++
			if p.urgent() == 0 && (s.stats.Submitted != submitted || p.running > 0) {
				break // somebody else is about, and may take the rest
			}
		}
		r.idle()
	}
	s.unlock()
	exited = false
}

// idle lets go of the lock until there may be something to claim.
func (r *runner) idle() {
	p, s := r.pool, r.pool.s
	if p.running < p.size && !p.stopped {
		stamp := p.stamp
		s.unlockAndYield()
		found, ticket := p.watch()
		s.lock()
		if p.redeem(ticket); found {
			return
		}
		p.revoke(stamp)
		if p.running < p.size && (p.hasWork() || len(p.batches) > 0 && p.spinning == 1) {
			return
		}
	}
	if !p.stopped {
		p.spinning--
		p.sleeping = append(p.sleeping, r)
		s.unlock()
		r.bell.wait(0, nil)
		s.lock()
	}
}
