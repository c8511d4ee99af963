package graph

import (
	"time"

	"go.uber.org/atomic"
)

// A workerPool runs the host's kernels. Its workers start when there is work, spin
// briefly when there is none, and then sleep. Goroutines that wait help them.
//
// Cheap nodes are taken in batches (batch.go), and costly ones are shared out in
// chunks (job.go). Which is which comes from timing each kernel as it runs.
type workerPool struct {
	s      *scheduler
	size   int // the most runners at once
	ready  fifo
	weight time.Duration // of all in ready
	jobs   []*node       // with chunks left
	level  level         // as last advertised
	stamp  uint32        // of the latest batch

	running  int       // workers and waiters that have claimed something
	batches  []*runner // those of them with several nodes
	spinning int       // workers that are awake and looking
	sleeping []*runner
	started  int
	stopped  bool

	// offer is what spinners watch, so as to stay off the lock: a count of changes,
	// with the level in its low bits.
	_     cacheLine
	offer atomic.Uint64
	_     cacheLine
}

// A level says how much work there is to claim.
type level uint64

const (
	levelNone level = iota
	levelSome       // less than it costs to move it to another core
	levelMuch

	levelMask = 3
)

const (
	// muchWork is what is worth a worker's coming at once.
	muchWork = time.Microsecond
	// gatherTime is how long a worker leaves less than that, to grow into a batch
	// or to be run by the goroutine that submitted it and is about to wait.
	gatherTime = 4 * time.Microsecond
)

func (p *workerPool) push(n *node) {
	n.stage, n.weight = stageReady, weigh(n.cmd)
	p.weight += min(n.weight, batchTime)
	p.ready.push(n)
}

func (p *workerPool) pop() *node {
	n := p.ready.pop()
	p.weight -= min(n.weight, batchTime)
	return n
}

func (p *workerPool) hasWork() bool { return p.ready.len > 0 || len(p.jobs) > 0 }

// advertise tells spinners of a change, and wakes workers if they are needed: for
// work, or to watch for a batch that stalls.
func (p *workerPool) advertise() {
	now := levelNone
	if len(p.jobs) > 0 || p.weight >= muchWork {
		now = levelMuch
	} else if p.ready.len > 0 {
		now = levelSome
	}
	if now != p.level {
		p.level = now
		p.offer.Store((p.offer.Load() | levelMask + 1) | uint64(now))
	}
	if now == levelNone && len(p.batches) == 0 {
		return
	}
	wanted := 1
	if len(p.jobs) > 0 {
		wanted = p.jobs[0].job.chunksLeft()
	}
	for p.spinning < wanted && p.running+p.spinning < p.size && p.wake() {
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
			p.spinning--
			submitted := s.seq
			small := r.execute(nil)
			p.spinning++
			if small && s.seq != submitted && p.weight < muchWork && len(p.jobs) == 0 {
				break // the program is still submitting: let a batch gather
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
		s.unlock()
		found := p.spin()
		s.lock()
		if found {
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

// spin watches the offer, without the lock, and reports whether it is worth taking.
// Each look at it costs the next goroutine to change it a cache miss, so while
// there is only a little work, it looks seldom.
func (p *workerPool) spin() bool {
	sp := spinFor(spinTime)
	for seen, renewals := p.offer.Load(), 0; ; {
		offer := p.offer.Load()
		if level(offer&levelMask) == levelMuch {
			return true
		}
		if offer == seen && level(offer&levelMask) == levelNone {
			if !sp.turn() {
				return false
			}
			continue
		}
		for until := sp.now + gatherTime; sp.now < until; {
			sp.turn()
		}
		if seen = offer; level(offer&levelMask) == levelSome && p.offer.Load() == offer {
			return true
		}
		// Others are taking the work. Stay awake, so that they need not wake us.
		if renewals++; renewals > 256 {
			return false
		}
		sp.until = sp.now + spinTime
	}
}
