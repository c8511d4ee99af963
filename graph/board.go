package graph

import (
	"time"

	"go.uber.org/atomic"
)

// gatherTime is how long a worker leaves work that is not urgent, to grow into a
// batch or to be run by the goroutine that submitted it.
const gatherTime = 8 * time.Microsecond

// A board is what idle runners watch, so as to stay off the lock. Urgent work is
// posted as tickets, so that only as many come as can be served. Other work is a
// notice, which they act on once it has stood unchanged for a while.
type board struct {
	issued int    // tickets on the board, or on their way to the lock
	posted uint64 // the notice

	_       cacheLine
	tickets atomic.Int32
	_       cacheLine
	notice  atomic.Uint64 // odd while there is work
	_       cacheLine
}

// postTickets makes up a number of tickets, or withdraws them all.
func (b *board) postTickets(tickets int) {
	if tickets > b.issued {
		b.tickets.Add(int32(tickets - b.issued))
		b.issued = tickets
	} else if tickets == 0 && b.issued > 0 {
		b.issued -= int(b.tickets.Swap(0))
	}
}

// postNotice says whether there is work. A change of progress renews the notice.
func (b *board) postNotice(work bool, progress uint64) {
	notice := progress<<1 | 1
	if !work {
		notice = b.posted &^ 1
	}
	if notice != b.posted {
		b.posted = notice
		b.notice.Store(notice)
	}
}

// take takes a ticket, without the lock. It must be passed to redeem.
func (b *board) take() bool {
	n := b.tickets.Load()
	return n > 0 && b.tickets.CompareAndSwap(n, n-1)
}

func (b *board) redeem(ticket bool) {
	if ticket {
		b.issued--
	}
}

// watch spins, without the lock, until there is work for a worker or it is time to
// sleep. Each look at the notice costs its next writer a cache miss, so while it is
// changing, watch looks seldom.
func (b *board) watch() (found, ticket bool) {
	sp := spinFor(spinTime)
	for seen, renewals := b.notice.Load(), 0; renewals < 256; {
		notice := b.notice.Load()
		if notice == seen && notice&1 == 0 {
			if ticket = b.take(); ticket || !sp.turn() {
				return ticket, ticket
			}
			continue
		}
		for until := sp.now + gatherTime; sp.now < until; sp.turn() {
			if b.take() {
				return true, true
			}
		}
		if seen = notice; notice&1 != 0 && b.notice.Load() == notice {
			return true, false
		}
		// Others are taking the work. Stay awake, so that they need not wake us.
		sp.until = sp.now + spinTime
		renewals++
	}
	return false, false
}
