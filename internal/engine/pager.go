package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/fair"
	"github.com/sluice/sluice/internal/mem"
)

// A pager is the goroutine that serves the claims which could not be granted at once. It allocates, and
// evicts what is in the way. Queues take turns, and each one's claims are served in the order of submission.
//
// While the first claim waits for jobs that were granted before it, its elders, others may overtake it.
// Once they are gone no other is granted, so it cannot starve. If it does not fit even then, it
// is made tight, and after that it fails. The engine's lock guards all this.
type pager struct {
	*Engine
	bell          bell
	started, busy bool
	stale         bool // something has changed since it began its round

	claimants []*Queue // that have claims waiting
	granted   int      // claims that have yet to end
	blocked   *Job     // the first claim, once it has had to wait
	era       int      // counts those
	elders    int

	evictor   Queue // of the transfers that evict
	evicting  int   // bytes
	evictions int64
	failure   error // of an eviction, for the claim that waits for it
}

// lookahead is how many of a queue's jobs may hold new segments, before the next waits for one of them
// rather than evict. So one can upload while another runs, but a backlog does not drive out all else.
const lookahead = 3

// The searches for a claim that can overtake go no further than this.
const maxOvertakers = 16

func (p *pager) mayOvertakeLocked() bool {
	return p.blocked == nil || p.elders > 0 || p.evicting > 0 && !p.blocked.tight
}

func (p *pager) wakeLocked() (woke bool) {
	if len(p.claimants) == 0 {
		return false
	}
	if p.busy, p.stale = true, true; p.started {
		return p.bell.ring()
	}
	p.started = true
	p.goroutines.Go(p.run)
	return true
}

func (p *pager) run() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for woke := false; !p.stopped; {
		p.stale = false
		switch j := p.nextLocked(); {
		case j != nil:
			p.unlocked(func() { woke = j.Owner.Claimed() || woke })
		case p.stale:
		case woke:
			woke = false
			p.unlocked(func() { stepAside(true) })
		default:
			p.busy = false
			p.restLocked(&p.bell)
		}
	}
}

// nextLocked returns a job whose claim it has granted or refused, or nil if all must wait.
func (p *pager) nextLocked() *Job {
	for i := 0; i < min(len(p.claimants), maxOvertakers) && (i == 0 || p.mayOvertakeLocked()); i++ {
		q := p.claimants[i]
		j := q.claims[0]
		if !p.serveLocked(j, i == 0 || p.elders > 0) {
			if i == 0 && p.blocked != j {
				p.blocked, p.era, p.elders = j, p.era+1, p.granted
			}
			continue
		}
		if at := slices.Index(q.claims, j); at > 0 { // an earlier one has come meanwhile
			q.claims = slices.Delete(q.claims, at, at+1)
		} else {
			fair.Shift(&q.claims)
		}
		if p.claimants = slices.Delete(p.claimants, i, i+1); len(q.claims) > 0 {
			p.claimants = append(p.claimants, q)
		}
		if i == 0 || p.blocked == j {
			p.blocked = nil
		}
		return j
	}
	return nil
}

// serveLocked reports whether it has granted or refused a job's claim. It may let go of the lock.
func (p *pager) serveLocked(j *Job, mayEvict bool) (done bool) {
	var blocks hand
	defer func() { p.putLocked(blocks...) }()
	for wait := false; !wait; {
		j.Err, j.Lost, p.failure = p.failure, p.lost, nil
		if j.Err == nil && j.Lost == nil && !cancelled(j.Cancel) {
			wants := p.surveyLocked(j, nil)
			if p.grantLocked(j, wants, &blocks) {
				return true
			}
			p.putLocked(blocks...)
			blocks = nil
			if wait, j.Err = p.provideLocked(j, wants, &blocks, mayEvict); j.Err == nil {
				continue
			}
		}
		if p.noticeLocked(j.Err); p.lost != nil {
			j.Err, j.Lost = nil, p.lost
		} else if j.Err != nil {
			j.Err = fmt.Errorf("on %s: %w", p.Info.Name, j.Err)
		}
		return true
	}
	return false
}

// provideLocked takes one step towards a grant. It reports whether the job must wait.
func (p *pager) provideLocked(j *Job, wants []want, blocks *hand, mayEvict bool) (wait bool, err error) {
	sizes := p.sizesOf(j, wants, nil)
	if needed := p.footprintLocked(j, wants, sizes); needed > p.limit {
		return false, j.tighten(fmt.Errorf("%w: the command needs %d bytes at once, and may have %d", driver.ErrOutOfMemory, needed, p.limit))
	}
	if !slices.ContainsFunc(wants, p.obstructedLocked) {
		return p.obtainLocked(j, sizes, blocks, mayEvict)
	}
	for _, w := range wants {
		waits := p.obstructedLocked(w)
		switch {
		case !waits:
		case !j.tight && int64(w.buffer.Size) <= min(p.limit/2, p.Info.MaxAlloc):
			if waits, err = p.widenLocked(j, w.buffer, mayEvict); err != nil {
				return false, err
			}
		case mayEvict:
			for _, s := range p.replicas[w.buffer].overlapping(w.span) {
				if s.idle() {
					p.evictLocked(s)
				}
			}
		}
		wait = wait || waits
	}
	return wait, nil
}

// footprintLocked returns all the bytes that a job would hold.
func (p *pager) footprintLocked(j *Job, wants []want, sizes []int) (bytes int64) {
	for _, size := range sizes {
		bytes += int64(size)
	}
	seen := map[*segment]bool{nil: true}
	for _, w := range wants {
		for _, s := range p.replicas[w.buffer].overlapping(w.span) {
			seen[s] = true
		}
	}
	for _, s := range j.segments {
		if !seen[s] {
			seen[s], bytes = true, bytes+int64(s.block.Size)
		}
	}
	return bytes
}

// tighten gives a job that does not fit one more chance, or else returns why it does not.
func (j *Job) tighten(err error) error {
	if j.tight {
		return err
	}
	j.tight = true
	return nil
}

// obtainLocked gets a job blocks of some sizes, or else begins to make room for them.
func (p *pager) obtainLocked(j *Job, sizes []int, blocks *hand, mayEvict bool) (wait bool, err error) {
	limit, needed := p.limit, 0
	if p.granted > 0 { // their commands may need memory that only the driver knows of
		limit = min(limit, p.Info.Memory-p.Info.Memory/8)
	}
	for _, size := range sizes {
		needed += size
	}
	p.unlocked(func() {
		p.freeGarbage()
		*blocks, err = p.pool.GetAll(sizes, limit)
	})
	short, ok := errors.AsType[mem.Shortage](err)
	switch {
	case !errors.Is(err, driver.ErrOutOfMemory):
		return false, err
	case !ok:
		short = mem.Shortage(needed)
	}
	if mayEvict && j.Queue.loading < lookahead {
		p.evictOldestLocked(int(short), j.segments)
	}
	if p.granted > 0 || p.evicting > 0 || p.stale || !mayEvict {
		return true, nil
	}
	return false, j.tighten(err)
}
