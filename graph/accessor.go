package graph

import (
	"context"
	"fmt"
	"runtime"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/port"
)

// An accessor is the host's use of a store, as a node that its holder completes.
// A write-back is one too.
type accessor struct {
	node   *node // nil once released
	store  *store
	site   string
	fetch  bool // it needs the contents
	final  bool // it is the write-back: it takes what it can get, and reports the rest
	waiter *waiter

	granted   bool
	abandoned bool // its context ended first; it keeps its place and then goes
	err       error
	fault     *fault // behind err, if a command's failure is
}

// Release implements cleanup.Object.
func (*accessor) Release() error { return nil }

func (a *accessor) String() string {
	if a.final {
		return fmt.Sprintf("the write-back of %v", a.store)
	}
	return fmt.Sprintf("host accessor of %v%s", a.store, at(a.site))
}

// Acquire implements port.Store. It takes the lock.
func (st *store) Acquire(ctx context.Context, b *port.Buffer, mode port.Mode) ([]byte, func(), error) {
	s := st.s
	access := port.Access{Store: st, Span: b.Span, Mode: mode}
	if ctx == nil {
		return nil, nil, errNilContext
	}
	if err := access.Bind(); err != nil {
		return nil, nil, err
	}
	t, site := s.termsOf(ctx), ""
	if s.config.debug {
		site = callSite()
	}

	s.lock()
	err := s.checkBuffer(st, b)
	if s.closing {
		err = errGraphClosed
	}
	if err != nil {
		s.unlock()
		return nil, nil, err
	}
	a := st.resume(access)
	if a == nil {
		a = s.newAccessor(access)
	}
	a.site, a.fetch = site, true
	var handle *cleanup.Ref
	defer func() {
		if handle == nil {
			s.abandon(a)
		}
	}()
	if err = s.awaitGrant(&t, a); err == nil {
		if err = a.err; err == nil && s.closing {
			err = errGraphClosed
		}
	}
	if err == nil {
		handle, a.node.touched = s.handles.Add(cleanup.HostAccessor, a, nil), true
	}
	s.unlock()
	if err != nil {
		return nil, nil, err
	}
	return access.Data, func() {
		s.lock()
		defer s.unlock()
		handle.Close()
		s.releaseAccessor(a)
		runtime.KeepAlive(b) // or the store could be abandoned while it is held
	}, nil
}

// abandon gives up an accessor that the program will never get. It takes the lock.
func (s *scheduler) abandon(a *accessor) {
	s.lock()
	defer s.unlock()
	if a.granted {
		s.releaseAccessor(a)
		return
	}
	a.abandoned, a.waiter, a.store.abandoned = true, nil, a
	a.store.held--
}

// resume takes up the store's last abandoned accessor again, if it is the same and
// nothing has been ordered after it. So polling with a deadline piles up no nodes.
func (st *store) resume(access port.Access) *accessor {
	a := st.abandoned
	if st.abandoned = nil; a == nil || a.node == nil || len(a.node.succ) > 0 || a.node.failed() {
		return nil
	}
	if old := &a.node.cmd.Accesses[0]; old.Span != access.Span || old.Mode != access.Mode {
		return nil
	}
	a.abandoned = false
	st.held++
	return a
}

func (s *scheduler) newAccessor(access port.Access) *accessor {
	n := s.takeNode()
	a := &accessor{node: n, store: access.Store.(*store)}
	n.more().accessor, n.cmd.Accesses = a, append(n.cmd.Accesses, access)
	a.store.held++
	return a
}

// awaitGrant adds an accessor to the graph, and waits until it has its data or
// has been refused it.
func (s *scheduler) awaitGrant(t *terms, a *accessor) error {
	if a.node.seq == 0 {
		s.admitInternal(a.node, kindAccessor)
	}
	if s.settle(); a.granted {
		return nil
	}
	a.waiter = s.newWaiter()
	a.waiter.node = a.node.ref()
	err := s.await(t, a.waiter)
	s.freeWaiter(a.waiter)
	a.waiter = nil
	return err
}

// prepareAccessor is prepare for an accessor.
func (s *scheduler) prepareAccessor(n *node) {
	a := n.accessor
	if a.abandoned {
		a.node = nil
		s.complete(n)
		return
	}
	var spoiled *fault
	if a.fetch {
		spoiled = markOn(n)
	}
	switch {
	case n.err != nil: // a transfer failed
		a.err = n.err
	case !a.final && s.closing:
		a.err = errGraphClosed
	case a.fetch && s.closer.aborted != nil:
		if a.store.awayFromHost() {
			a.err = s.closer.aborted.err
		}
	case a.fetch && (spoiled == nil || a.final):
		if s.fetch(n); n.pending > 0 {
			return
		}
	}
	if spoiled != nil && a.err == nil {
		a.fault, a.err = spoiled, spoiled.err
	}
	n.stage, a.granted = stageStarted, true
	if a.waiter != nil {
		s.release(a.waiter)
	}
}

func (s *scheduler) releaseAccessor(a *accessor) {
	n := a.node
	if n == nil {
		return
	}
	a.node = nil
	a.store.held--
	if n.touched {
		s.wrote(n, s.host)
		s.clearMarks(n)
	}
	s.complete(n)
}
