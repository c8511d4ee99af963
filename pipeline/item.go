package pipeline

import (
	"errors"
	"slices"
)

// An item is the identity of a value on its way through a section, whatever the stages make of it. The
// run's lock guards it.
type item struct {
	section *section
	seq     int // its place in the section, from 0
	// refs counts its packets, and the items that were made from it. When none is left it is retired.
	refs int

	// It has one of these three.
	source  any     // its value at the source
	parent  *item   // that it was expanded from
	members []*item // of a batch

	vacated   bool // it has given up its place in the section
	delivered bool
	drop      []dropHook
	carried   []*carried
}

// A packet is an item at one point of the pipeline. Every item comes by every point of its section, even if
// it has been filtered out or has failed, so that those who keep order know not to wait for it.
type packet[T any] struct {
	*item
	value   T
	made    bool // it has a value, though it may have failed too
	failure *failure
}

func (p *packet[T]) sound() bool { return p.made && p.failure == nil }

// A failure is an [ItemError] for each of the source's items behind a packet.
type failure struct {
	stage string
	err   error
	fatal bool // it ends the run
}

// and returns the failure of an item that may have failed in two branches.
func (f *failure) and(other *failure) *failure {
	switch {
	case f == nil:
		return other
	case other == nil || other == f:
		return f
	}
	return &failure{f.stage, errors.Join(f.err, other.err), f.fatal || other.fatal}
}

// errors appends those of the source's items behind an item.
func (f *failure) errors(list []*ItemError, it *item) []*ItemError {
	switch {
	case it.parent != nil:
		return f.errors(list, it.parent)
	case it.members == nil:
		if last := len(list) - 1; last >= 0 && list[last].Index == it.seq {
			return list
		}
		return append(list, &ItemError{Index: it.seq, Item: it.source, Stage: f.stage, Err: f.err})
	}
	for _, member := range it.members {
		list = f.errors(list, member)
	}
	return list
}

// deliver notes that an item has been put to its use, and so is not dropped.
func (it *item) deliver() {
	it.delivered = true
	for _, member := range it.members {
		member.deliver()
	}
}

// vacate makes room for another item.
func (it *item) vacate() {
	if !it.vacated {
		it.vacated = true
		it.section.leave()
	}
}

// dissolve notes that only the items which were made from it are left of an item. Their bound is now its own.
func (it *item) dissolve() {
	it.vacate()
	for _, member := range it.members {
		member.dissolve()
	}
}

// release ends one reference to an item.
func (r *run) release(it *item) {
	if it.refs--; it.refs > 0 {
		return
	}
	if it.delivered {
		it.drop = nil
	}
	if it.drop == nil && it.carried == nil {
		r.retire(it)
		return
	}
	r.litter = append(r.litter, it)
	r.changed.Signal()
}

// retire ends an item.
func (r *run) retire(it *item) {
	it.vacate()
	if r.items--; r.items == 0 {
		r.changed.Signal()
	}
	if it.parent != nil {
		r.release(it.parent)
	}
	for _, member := range it.members {
		r.release(member)
	}
	*it = item{}
	r.spare = append(r.spare, it)
}

// An outlet is where the packets of a pipeline come out in one run.
type outlet[T any] struct {
	section *section
	sinks   []func(packet[T]) // each takes over a reference
	// hooks are the calls of OnDrop on the way here, which a further one replaces.
	hooks []*dropPoint

	// occupied has a function for each sink that is a stage, which reports whether all its workers are busy. When one
	// becomes free, the stage calls resume, if that is set.
	occupied []func() bool
	resume   func()
}

// blocked reports whether a packet would only wait, if it were emitted now.
func (o *outlet[T]) blocked() bool {
	return len(o.occupied) == len(o.sinks) && !slices.ContainsFunc(o.occupied, func(occupied func() bool) bool { return !occupied() })
}

// follow returns an outlet for what is made of the packets of another.
func follow[Out, In any](in *outlet[In]) *outlet[Out] {
	return &outlet[Out]{section: in.section, hooks: in.hooks}
}

func (o *outlet[T]) connect(sink func(packet[T])) { o.sinks = append(o.sinks, sink) }

func (o *outlet[T]) emit(p packet[T]) {
	p.refs += len(o.sinks) - 1
	for _, sink := range o.sinks {
		sink(p)
	}
}

// pass emits an item with no value.
func (o *outlet[T]) pass(it *item, f *failure) { o.emit(packet[T]{item: it, failure: f}) }

// An inbox holds packets until they are taken: in order if it is ordered, and otherwise the earliest first.
type inbox[T any] struct {
	ordered bool
	next    int
	packets []packet[T] // from head on, in order
	head    int
}

func (b *inbox[T]) put(p packet[T]) {
	if len(b.packets) == cap(b.packets) && 2*b.head >= len(b.packets) {
		b.packets, b.head = slices.Delete(b.packets, 0, b.head), 0
	}
	if last := len(b.packets) - 1; last < b.head || b.packets[last].seq < p.seq {
		b.packets = append(b.packets, p)
		return
	}
	at, _ := slices.BinarySearchFunc(b.packets[b.head:], p.seq, func(o packet[T], seq int) int { return o.seq - seq })
	b.packets = slices.Insert(b.packets, b.head+at, p)
}

// peek returns the packet that may be taken, or nil.
func (b *inbox[T]) peek() *packet[T] {
	if b.head == len(b.packets) || b.ordered && b.packets[b.head].seq != b.next {
		return nil
	}
	return &b.packets[b.head]
}

func (b *inbox[T]) take() (p packet[T]) {
	p, b.packets[b.head] = b.packets[b.head], p
	if b.head, b.next = b.head+1, b.next+1; b.head == len(b.packets) {
		b.packets, b.head = b.packets[:0], 0
	}
	return p
}
