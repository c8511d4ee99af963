package mem

import (
	"errors"
	"math"
	"sync"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/internal/region"
)

// ErrAliased means that two buffers are over the same memory, and one of them is written.
// Their commands are not ordered, and each keeps its own record of where the data is.
var ErrAliased = errors.New("another open buffer was made from the same memory, and only buffers that are never written may share it: use views of one buffer")

// A Loan is the caller's memory under one buffer. It is safe for concurrent use, except
// that calls of Write must not overlap.
type Loan struct {
	memory []byte // kept alive, so that its address is not given to anything else
	// lo and hi bound what has been written, in bytes from the start.
	lo, hi atomic.Int64
	shared atomic.Bool // another loan has overlapped it
}

// A claim is what is known of some addresses.
type claim struct {
	loans   int
	sole    *Loan // the one loan, until it is shared
	written bool  // by a shared loan
}

// claims covers the memory of the whole process, since two graphs are no more ordered than
// two buffers are.
var claims struct {
	sync.Mutex
	interval.Map[claim]
}

func init() { claims.Init(math.MaxInt, claim{}) }

// addresses returns those of some of the loan's bytes.
func (l *Loan) addresses(s interval.Span) interval.Span {
	base := int(raw.Address(l.memory))
	return interval.Span{Lo: base + s.Lo, Hi: base + s.Hi}
}

func (l *Loan) all() interval.Span { return l.addresses(interval.Span{Hi: len(l.memory)}) }

// Borrow registers memory that is not empty. The loan must be returned.
func Borrow(memory []byte) (*Loan, error) {
	l := &Loan{memory: memory}
	l.lo.Store(int64(len(memory)))
	claims.Lock()
	defer claims.Unlock()
	var others []*Loan
	for _, c := range claims.All(l.all()) {
		if c.loans > 0 {
			l.shared.Store(true)
		}
		if c.sole != nil {
			others = append(others, c.sole)
		}
	}
	for _, other := range others {
		other.shareLocked()
	}
	for _, c := range claims.All(l.all()) {
		if c.written {
			return nil, ErrAliased
		}
	}
	interval.Update(&claims.Map, l.all(), func(c claim) claim {
		if c.loans++; !l.shared.Load() {
			c.sole = l
		}
		return c
	})
	return l, nil
}

// shareLocked makes a loan's writes go through the claims from now on, and enters those so far.
func (l *Loan) shareLocked() {
	l.shared.Store(true)
	interval.Update(&claims.Map, l.all(), func(c claim) claim { return claim{loans: c.loans} })
	if written := (interval.Span{Lo: int(l.lo.Load()), Hi: int(l.hi.Load())}); written.Len() > 0 {
		l.markLocked(written)
	}
}

func (l *Loan) markLocked(written interval.Span) {
	interval.Update(&claims.Map, l.addresses(written), func(c claim) claim { return claim{loans: c.loans, written: true} })
}

// Check returns [ErrAliased] if another loan has some of a box.
func (l *Loan) Check(box *region.Box) error {
	if !l.shared.Load() {
		return nil
	}
	claims.Lock()
	defer claims.Unlock()
	return l.checkLocked(box)
}

func (l *Loan) checkLocked(box *region.Box) error {
	for rect := range box.Rects() {
		for run := range rect.Runs() {
			for _, c := range claims.All(l.addresses(run)) {
				if c.loans > 1 {
					return ErrAliased
				}
			}
		}
	}
	return nil
}

// Write notes that a box within an extent is to be written, unless another loan has some of it.
func (l *Loan) Write(extent interval.Span, box *region.Box) error {
	// Either shareLocked sees these stores, or this sees its flag.
	if int64(extent.Lo) < l.lo.Load() {
		l.lo.Store(int64(extent.Lo))
	}
	if int64(extent.Hi) > l.hi.Load() {
		l.hi.Store(int64(extent.Hi))
	}
	if !l.shared.Load() {
		return nil
	}
	claims.Lock()
	defer claims.Unlock()
	if err := l.checkLocked(box); err != nil {
		return err
	}
	for rect := range box.Rects() {
		for run := range rect.Runs() {
			l.markLocked(run)
		}
	}
	return nil
}

// Return ends the loan.
func (l *Loan) Return() {
	claims.Lock()
	defer claims.Unlock()
	interval.Update(&claims.Map, l.all(), func(c claim) claim {
		if c.loans--; c.loans == 0 {
			return claim{}
		}
		return c
	})
	l.memory = nil
}
