// Package cleanup frees resources exactly once, children before parents, and
// decides when a graph lets go of finished commands.
//
// Most programs need only two things from it: a [Strategy] to pass to
// graph.Cleanup, and the [LeakError] that closing a graph may return. [Tree] is
// the mechanism that a graph uses for every object it owns; it serves as well
// for the native objects of a library that is called from a native task.
package cleanup

import (
	"errors"
	"fmt"
	"sync"

	"go.uber.org/atomic"
)

// An Object is something to free. If it is a [fmt.Stringer], that names it in
// a leak report.
type Object interface {
	Release() error
}

// A Tree owns objects. It releases each one once, when it has been closed and
// has neither users nor children left. The zero Tree is empty and ready, and
// all methods are safe for concurrent use.
type Tree struct {
	mu      sync.Mutex  // guards all below; never held while an object is released
	newest  [kinds]*Ref // lists through Ref.older
	live    int
	errs    []error
	emptied chan struct{} // closed when live reaches zero, if Close is waiting
}

// maxErrors bounds the failed releases that a Tree remembers. A lost device
// fails them all for one reason.
const maxErrors = 8

// A Ref is the counted lifetime of one object.
type Ref struct {
	tree   *Tree
	parent *Ref
	object Object
	kind   Kind
	count  atomic.Int32 // the owner, users and children
	closed atomic.Bool  // the owner has let go

	older, newer *Ref // guarded by tree.mu
}

// Add gives the tree an object, which the caller owns until it closes the Ref.
// A parent, if there is one, is kept until the object has been released; the
// caller must own or use it during the call.
func (t *Tree) Add(kind Kind, object Object, parent *Ref) *Ref {
	r := &Ref{tree: t, object: object, kind: min(kind, Context)}
	r.count.Store(1)
	if parent.Retain() {
		r.parent = parent
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.older = t.newest[r.kind]; r.older != nil {
		r.older.newer = r
	}
	t.newest[r.kind] = r
	t.live++
	return r
}

// Retain adds a user, unless the object is already gone. Each Retain that
// returns true is paired with one [Ref.Drop].
func (r *Ref) Retain() bool {
	for r != nil {
		n := r.count.Load()
		if n <= 0 {
			break
		}
		if r.count.CompareAndSwap(n, n+1) {
			return true
		}
	}
	return false
}

// Drop removes a user. The last one out releases the object, and then any
// ancestors that were waiting only for it.
func (r *Ref) Drop() {
	for ; r != nil && r.count.Dec() == 0; r = r.parent {
		r.tree.remove(r, r.object.Release())
	}
}

// Close gives up the owner's hold. It is safe to repeat.
func (r *Ref) Close() {
	if r != nil && !r.closed.Swap(true) {
		r.Drop()
	}
}

func (t *Tree) remove(r *Ref, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.newer != nil {
		r.newer.older = r.older
	} else {
		t.newest[r.kind] = r.older
	}
	if r.older != nil {
		r.older.newer = r.newer
	}
	r.older, r.newer = nil, nil
	if err != nil && len(t.errs) < maxErrors {
		t.errs = append(t.errs, fmt.Errorf("releasing %v: %w", r.kind, err))
	}
	if t.live--; t.live == 0 && t.emptied != nil {
		close(t.emptied)
		t.emptied = nil
	}
}

// Live returns the number of objects that have not been released.
func (t *Tree) Live() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.live
}

// Close tears the tree down from leaf to root: it closes every object in the
// order of the kinds, newest first, and waits for remaining users to drop them.
// It returns the errors of all releases so far and, as a [*LeakError], the
// objects of the given kinds that their owners should have closed and did not.
func (t *Tree) Close(leaks ...Kind) error {
	var report LeakError
	for _, r := range t.snapshot() {
		if r.closed.Swap(true) {
			continue
		}
		report.consider(r, leaks)
		r.Drop()
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	for t.live > 0 {
		if t.emptied == nil {
			t.emptied = make(chan struct{})
		}
		emptied := t.emptied
		t.mu.Unlock()
		<-emptied
		t.mu.Lock()
	}
	errs := t.errs
	t.errs = nil
	if len(report.Leaks) > 0 {
		errs = append(errs, &report)
	}
	return errors.Join(errs...)
}

// snapshot returns the live objects in teardown order.
func (t *Tree) snapshot() []*Ref {
	t.mu.Lock()
	defer t.mu.Unlock()
	refs := make([]*Ref, 0, t.live)
	for _, r := range t.newest {
		for ; r != nil; r = r.older {
			refs = append(refs, r)
		}
	}
	return refs
}
