package graph

import (
	"context"
	"fmt"
	"runtime"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/region"
)

// An accessor is the host's use of a store, as two nodes. The grant follows the earlier uses and
// brings the data. The hold follows the grant and the holder, and later uses follow the hold.
type accessor struct {
	// These are set once.
	store   *store
	request request
	site    string
	grant   ref
	hold    *node

	// The store's lock guards these.
	state accessorState
	err   error // why it was not granted
	used  bool  // the program has had it
}

// A request is what an accessor is for.
type request struct {
	box   region.Box
	mode  port.Mode
	epoch fault.Epoch // which decides the failure marks that stop it
}

type accessorState uint8

const (
	awaited   accessorState = iota
	abandoned               // its context ended first; it keeps its place and then goes
	answered                // its grant is complete, or is about to be
	held
	released
)

// Acquire implements port.Store.
func (st *store) Acquire(ctx context.Context, b *port.Buffer, mode port.Mode) ([]byte, func(), error) {
	if ctx == nil {
		return nil, nil, errNilContext
	}
	if st.readOnly && mode.Writes() {
		return nil, nil, st.unwritable(errReadOnly)
	}
	access := port.Access{Store: st, Span: b.Span}
	if err := access.Bind(); err != nil {
		return nil, nil, err
	}
	a, err := st.request(use{st, b, mode})
	if err != nil {
		return nil, nil, err
	}
	var handle *cleanup.Ref
	defer func() {
		if handle == nil {
			a.release()
		}
	}()
	if err := st.s.await(ctx, a.grant); err != nil {
		return nil, nil, err
	}
	st.s.trim()
	if handle, err = a.take(); err != nil {
		return nil, nil, err
	}
	if mode.Writes() {
		st.memory.Wrote(&b.Shape, mem.Host)
	}
	return access.Data, func() {
		handle.Close()
		a.release()
		runtime.KeepAlive(b) // or the store could be abandoned while it is held
	}, nil
}

// request adds an accessor to the graph.
func (st *store) request(u use) (a *accessor, err error) {
	s, trace := st.s, st.s.newTrace(false)
	stripe := uint8(st.id % s.stripes)
	var grant *node
	s.internal.lock(stripe, false)
	st.mu.Lock()
	if s.closing.Load() {
		err = port.ErrGraphClosed
	} else if err = st.checkOpenLocked(u.buffer); err == nil {
		err = checkLoansLocked([]use{u})
	}
	if err == nil {
		st.held++
		wanted := request{u.buffer.Shape, u.mode, s.ledger.Epoch()}
		if a = st.resumeLocked(wanted); a == nil {
			a = &accessor{store: st, request: wanted, site: trace.callSite()}
			grant = a.addLocked(u, trace, stripe)
		}
	}
	st.mu.Unlock()
	s.internal.unlock(stripe, false)
	if grant != nil {
		s.arm(grant)
	}
	return a, err
}

// addLocked makes an accessor's nodes, and returns its grant, which has yet to be armed.
func (a *accessor) addLocked(u use, t *trace, stripe uint8) *node {
	s := a.store.s
	grant, hold := s.internal.newChore((*granting)(a)), s.internal.newChore(a)
	grant.uses, grant.trace = append(grant.uses, u), t
	hold.uses, hold.trace, hold.stripe = append(hold.uses, u), t, stripe
	a.grant, a.hold = grant.Ref(), hold
	hold.logNode()
	grant.followConflictsLocked()
	hold.Follow(a.grant)
	hold.Expect(1)
	hold.Arm()
	s.internal.listLocked(hold)
	hold.recordUsesLocked()
	return grant
}

// resumeLocked takes up an abandoned accessor again, if nothing has been ordered after it. So
// repeating one request with a deadline piles up no nodes.
func (st *store) resumeLocked(r request) *accessor {
	a := st.abandoned[r]
	if a == nil {
		return nil
	}
	delete(st.abandoned, r)
	followed := false
	if a.hold.Ref().Successors(func(*node, int) { followed = true }); followed {
		return nil
	}
	a.state = awaited
	return a
}

// take gives the program an accessor whose grant is complete.
func (a *accessor) take() (*cleanup.Ref, error) {
	st := a.store
	st.mu.Lock()
	defer st.mu.Unlock()
	switch {
	case a.err != nil:
		return nil, a.err
	case st.s.closing.Load():
		return nil, port.ErrGraphClosed
	}
	a.state, a.used = held, true
	return st.s.handles.Add(cleanup.HostAccessor, a, nil), nil
}

// release ends an accessor in any state.
func (a *accessor) release() {
	st := a.store
	st.mu.Lock()
	state := a.state
	switch state {
	case awaited:
		if st.abandoned == nil {
			st.abandoned = map[request]*accessor{}
		}
		a.state, st.abandoned[a.request] = abandoned, a
		st.held--
	case answered, held:
		a.state = released
		st.held--
	}
	st.mu.Unlock()
	if (state == answered || state == held) && a.hold.Signal() {
		st.s.advance(a.hold)
	}
}

// run is the chore of the hold.
func (a *accessor) run(_ *cascade, n *node) bool {
	if a.used {
		n.commit()
	}
	return true
}

func (a *accessor) describe() (name, state string) { return a.String(), "is still held" }

func (a *accessor) String() string { return fmt.Sprintf("host accessor of %v%s", a.store, at(a.site)) }

// Release implements cleanup.Object.
func (*accessor) Release() error { return nil }

// granting is the chore of an accessor's grant.
type granting accessor

func (g *granting) run(c *cascade, n *node) bool {
	a := (*accessor)(g)
	if a.answer(c, false, nil) {
		return true
	}
	var err error
	switch spoiled := n.spoiledData(); {
	case n.s.closing.Load():
		err = port.ErrGraphClosed
	case spoiled != nil:
		err = spoiled.Err
	case !c.fetch(n):
		return false
	case n.failed():
		err = n.failure.Load().err
	}
	return a.answer(c, true, err)
}

// answer ends an accessor that has been abandoned. It tells any other the outcome of its grant,
// if that is known. It reports whether the grant is over.
func (a *accessor) answer(c *cascade, known bool, err error) bool {
	st := a.store
	st.mu.Lock()
	defer st.mu.Unlock()
	if a.state == abandoned {
		if a.state = released; st.abandoned[a.request] == a {
			delete(st.abandoned, a.request)
		}
		c.signal(a.hold)
		return true
	}
	if known {
		a.state, a.err = answered, err
	}
	return known
}

func (g *granting) describe() (name, state string) {
	return (*accessor)(g).String(), "is waiting for a download"
}
