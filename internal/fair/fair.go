// Package fair decides whose turn it is, when several queues of a program want the same thing.
//
// Each has a [Line] of items, which are served in order. Lines of one priority take turns. A
// higher priority goes first, but a lower one that has been passed over [Patience] times goes
// next, so none starves.
package fair

import "slices"

// A Priority is from Low to High.
type Priority int8

// The priorities.
const (
	Low Priority = iota - 1
	Normal
	High

	// Ranks is how many there are.
	Ranks = 3
)

// Rank numbers the priorities from zero, the highest first.
func (p Priority) Rank() int { return int(High - p) }

// Patience is how many turns in a row higher priorities may take from a lower one.
const Patience = 15

// A Line belongs to one Queue. The zero Line is empty, and has the normal priority.
type Line[T any] struct {
	Priority Priority // is set before the first item

	items          []T
	enlisted, held bool
}

// A Queue is the lines that have items. The zero Queue is empty. It is not safe for concurrent use.
type Queue[T any] struct {
	ranks [Ranks]rank[T]
	// served had the last turn. It goes back only at the next, behind the lines that have come meanwhile.
	served *Line[T]
	length int
}

type rank[T any] struct {
	lines  []*Line[T]
	passed int
}

// Len returns the number of items in the lines that are not held.
func (q *Queue[T]) Len() int { return q.length }

// Push adds an item to the end of a line.
func (q *Queue[T]) Push(l *Line[T], item T) { q.insert(l, len(l.items), item) }

// PushFront adds an item to the front of a line.
func (q *Queue[T]) PushFront(l *Line[T], item T) { q.insert(l, 0, item) }

func (q *Queue[T]) insert(l *Line[T], at int, item T) {
	if l.items = slices.Insert(l.items, at, item); !l.held {
		q.length++
		q.enlist(l)
	}
}

func (q *Queue[T]) enlist(l *Line[T]) {
	if len(l.items) > 0 && !l.enlisted && !l.held && l != q.served {
		r := &q.ranks[l.Priority.Rank()]
		l.enlisted, r.lines = true, append(r.lines, l)
	}
}

// Pop removes the item whose turn it is. The queue must not be empty.
func (q *Queue[T]) Pop() T {
	if l := q.served; l != nil {
		q.served = nil
		q.enlist(l)
	}
	for {
		l := Shift(&q.next().lines)
		if l.enlisted = false; !l.held {
			q.served = l
			q.length--
			return Shift(&l.items)
		}
	}
}

// next returns the rank whose turn it is.
func (q *Queue[T]) next() (chosen *rank[T]) {
	for i := range q.ranks {
		r := &q.ranks[i]
		if len(r.lines) == 0 {
			continue
		}
		if r.passed++; chosen == nil || r.passed > Patience {
			chosen = r
		}
	}
	chosen.passed = 0
	return chosen
}

// Hold gives a line no turn until it is resumed.
func (q *Queue[T]) Hold(l *Line[T]) {
	if !l.held {
		l.held, q.length = true, q.length-len(l.items)
	}
}

// Resume undoes Hold, if the line is held.
func (q *Queue[T]) Resume(l *Line[T]) {
	if l.held {
		l.held, q.length = false, q.length+len(l.items)
		q.enlist(l)
	}
}

// Shift removes the first element of a list. It keeps the capacity of a list of one, which is the
// usual length, and takes constant time for a long one.
func Shift[T any](list *[]T) T {
	var zero T
	first := (*list)[0]
	if (*list)[0] = zero; len(*list) == 1 {
		*list = (*list)[:0]
	} else {
		*list = (*list)[1:]
	}
	return first
}
