package engine

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/fair"
	"github.com/sluice/sluice/internal/mem"
)

// A pager is the goroutine that serves the claims which could not be granted at once. It allocates, and
// evicts what is in the way. Queues take turns, and each one's claims are served in the order of submission.
// A claim that does not fit even an idle device is made tight, and after that it fails. The engine's lock
// guards all this.
type pager struct {
	*Engine
	bell          bell
	started, busy bool
	stale         bool // something has changed since it began its round

	claimants []*Queue     // that have claims waiting
	granted   int          // claims that have yet to end
	reserved  *reservation // or nil

	evictor   Queue // of the transfers that evict what has changed
	evicting  int   // bytes
	evictions int64
	failure   error // of an eviction, for the next claim that needs one
}

// A reservation keeps other claims from just what one claim lacks. So that cannot starve, and they need not
// wait for it. Only one has it at a time, the first to find something lacking, and so no two can block each other.
type reservation struct {
	job    *Job
	barred map[*mem.Buffer]bool // those with segments that are in its way
	needed int64                // the bytes that it has yet to get
	// Once it is short of bytes, the claims that overtake it may hold no more than room. Earlier ones will end by themselves.
	room, overtaking int64
}

// lookahead is how many of a queue's jobs may hold new segments, before the next waits for one of them
// rather than evict. So one can upload while another runs, but a backlog does not drive out all else.
const lookahead = 3

// A round goes on past no more than this many claims that lack memory.
const maxWaiting = 16

// reserveLocked returns the reservation if a job has it or can get it, and otherwise one that binds nobody.
func (p *pager) reserveLocked(j *Job) *reservation {
	if p.reserved != nil && p.reserved.job == j {
		return p.reserved
	}
	r := &reservation{job: j, barred: map[*mem.Buffer]bool{}, room: math.MaxInt64}
	if p.reserved == nil && j.Queue.claims[0] == j {
		p.reserved = r
	}
	return r
}

// reservedFromLocked returns the reservation that a job must respect, or nil.
func (p *pager) reservedFromLocked(j *Job) *reservation {
	if r := p.reserved; r != nil && r.job != j {
		return r
	}
	return nil
}

// admitsLocked reports whether a job that has been surveyed may have memory now.
func (p *pager) admitsLocked(j *Job, wants []want) bool {
	if q := j.Queue; q.ahead >= 2*pacedDepth && p.depthLocked(q) <= pacedDepth {
		return false // it would only hold the memory while it waited for the pump
	}
	r := p.reservedFromLocked(j)
	if r == nil {
		return true
	}
	for i := range j.Command.Accesses {
		if r.barred[j.Command.Accesses[i].Store.Memory()] {
			return false
		}
	}
	return p.footprintLocked(j, wants) <= r.room-r.overtaking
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
	for i := 0; i < len(p.claimants); i++ {
		q := p.claimants[i]
		j := q.claims[0]
		if i >= maxWaiting && (p.reserved == nil || p.reserved.job != j) || !p.serveLocked(j) {
			continue
		}
		if at := slices.Index(q.claims, j); at > 0 { // an earlier one has come meanwhile
			q.claims = slices.Delete(q.claims, at, at+1)
		} else {
			fair.Shift(&q.claims)
		}
		if p.claimants = slices.Delete(p.claimants, i, i+1); len(q.claims) > 0 {
			p.claimants = append(p.claimants, q)
		} else if len(p.claimants) == 0 {
			p.failure = nil
		}
		if p.reservedFromLocked(j) == nil {
			p.reserved = nil
		}
		return j
	}
	return nil
}

// serveLocked reports whether it has granted or refused a job's claim. It may let go of the lock.
func (p *pager) serveLocked(j *Job) (done bool) {
	var blocks hand
	defer func() { p.putLocked(blocks...) }()
	for p.lost == nil && j.Err == nil && !cancelled(j.Cancel) {
		wants := p.surveyLocked(j, nil)
		if !p.admitsLocked(j, wants) {
			return false
		}
		if p.grantLocked(j, wants, &blocks) {
			return true
		}
		p.putLocked(blocks...)
		var wait bool
		if blocks, wait, j.Err = p.provideLocked(j, wants); wait {
			return false
		}
	}
	if p.noticeLocked(j.Err); p.lost != nil {
		j.Err, j.Lost = nil, p.lost
	} else if j.Err != nil {
		j.Err = fmt.Errorf("on %s: %w", p.Info.Name, j.Err)
	}
	return true
}

// provideLocked takes one step towards a grant. It reports whether the job must wait.
func (p *pager) provideLocked(j *Job, wants []want) (blocks hand, wait bool, err error) {
	footprint := p.footprintLocked(j, wants)
	if footprint > p.limit {
		return nil, false, j.tighten(fmt.Errorf("%w: the command needs %d bytes at once, and may have %d", driver.ErrOutOfMemory, footprint, p.limit))
	}
	if !slices.ContainsFunc(wants, p.obstructedLocked) {
		return p.obtainLocked(j, p.sizesOf(j, wants, nil), footprint)
	}
	for _, w := range wants {
		waits, err := p.clearLocked(j, w)
		if err != nil {
			return nil, false, err
		}
		if waits {
			wait, p.reserveLocked(j).barred[w.buffer] = true, true
		}
	}
	return nil, wait, nil
}

// clearLocked gets other segments out of the way of a want, and reports whether the job must wait for that.
func (p *pager) clearLocked(j *Job, w want) (wait bool, err error) {
	switch {
	case !p.obstructedLocked(w):
		return false, nil
	case !j.tight && int64(w.buffer.Size) <= min(p.limit/2, p.Info.MaxAlloc):
		return p.widenLocked(j, w.buffer)
	case p.failure != nil:
		return false, p.takeFailure()
	}
	for _, s := range p.replicas[w.buffer].overlapping(w.span) {
		if s.idle() {
			p.evictLocked(s)
		}
	}
	return true, nil
}

func (p *pager) takeFailure() (err error) {
	err, p.failure = p.failure, nil
	return err
}

// footprintLocked returns all the bytes that a job would hold.
func (e *Engine) footprintLocked(j *Job, wants []want) (bytes int64) {
	for _, size := range e.sizesOf(j, wants, nil) {
		bytes += int64(size)
	}
	seen := map[*segment]bool{nil: true}
	for _, w := range wants {
		for _, s := range e.replicas[w.buffer].overlapping(w.span) {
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

// obtainLocked gets blocks of some sizes for a job that has some footprint, or else begins to make room for them.
func (p *pager) obtainLocked(j *Job, sizes []int, footprint int64) (blocks hand, wait bool, err error) {
	// Commands may need memory that only the driver knows of, so only one by itself may fill the device.
	limit, crowded, needed := p.limit, min(p.limit, p.Info.Memory-p.Info.Memory/8), 0
	if p.granted > 0 {
		limit = crowded
	}
	if r := p.reservedFromLocked(j); r != nil {
		limit -= r.needed
	}
	for _, size := range sizes {
		needed += size
	}
	p.unlocked(func() {
		p.freeGarbage()
		blocks, err = p.pool.GetAll(sizes, limit)
	})
	short, known := errors.AsType[mem.Shortage](err)
	switch {
	case !errors.Is(err, driver.ErrOutOfMemory):
		return blocks, false, err
	case p.failure != nil:
		return nil, false, p.takeFailure()
	case j.Queue.loading >= lookahead:
		return nil, true, nil
	case !known: // the driver has less than it said
		short, crowded = mem.Shortage(needed), 0
	}
	p.evictOldestLocked(int(short), j.segments)
	r := p.reserveLocked(j)
	r.needed, r.room = int64(needed), crowded-footprint
	if p.granted > 0 || p.evicting > 0 || p.stale || r != p.reserved {
		return nil, true, nil
	}
	return nil, false, j.tighten(err)
}
