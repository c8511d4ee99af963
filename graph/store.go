package graph

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/sluice/sluice/internal/deps"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/hint"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/throttle"
)

// A store is the memory behind a buffer and its views. It implements port.Store. It is not
// counted: closing it adds a node that writes all of it, and that node frees it.
type store struct {
	// Running commands use these, which are set once or are safe for concurrent use.
	s        *scheduler
	id       int
	readOnly bool
	marks    fault.Marks
	memory   mem.Buffer

	_        hint.CacheLine
	mu       sync.Mutex // guards the rest, which submitters use
	frontier deps.Frontier[link]
	loan     *mem.Loan // while the host's copy is the caller's memory
	closed   bool
	returned bool            // it is closed, and its only copy was the caller's memory
	payer    *throttle.Share // for its bytes, once it is closed: that of its last command
	bloated  bool            // it is in scheduler.toTrim
	// closedViews counts the closes of views that others were made from, and one for all the rest.
	closedViews uint64

	held      int // host accessors, granted or awaited
	abandoned map[request]*accessor
	pins      int        // recordings
	writeBack *writeBack // once it is closed, if it had a loan
}

// NewStore implements port.Scheduler.
func (s *scheduler) NewStore(size int, caller []byte, c port.StoreConfig) (_ port.Store, err error) {
	st, name := &store{s: s, readOnly: c.ReadOnly, payer: s.internal.share}, c.Name
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing.Load() {
		return nil, port.ErrGraphClosed
	}
	if len(caller) > 0 {
		if st.loan, err = mem.Borrow(caller); err != nil {
			return nil, port.Invalidf("%w", err)
		}
	}
	if s.made.stores++; name == "" {
		name = "#" + strconv.Itoa(s.made.stores)
	}
	st.id = s.made.stores
	st.memory.Init(size, caller, name)
	s.stores[st] = struct{}{}
	return st, nil
}

func (st *store) String() string { return st.memory.String() }

// Memory implements port.Store.
func (st *store) Memory() *mem.Buffer { return &st.memory }

// checkOpenLocked returns an error if a buffer of the store, or one that it was made from, has
// been closed. A view remembers that it was found open, so a long line of them is walked once.
func (st *store) checkOpenLocked(b *port.Buffer) error {
	switch {
	case st.returned:
		return fmt.Errorf("%v is %w, and its read-only memory has been given back", st, ErrClosed)
	case b.Store == nil: // it is of a recording, which keeps its stores usable
		return nil
	case st.closed:
		return fmt.Errorf("%v is %w", st, ErrClosed)
	case st.closedViews == 0:
		return nil
	}
	known := b
	for ; known != nil && !known.Use.Closed && known.Use.OpenAt != st.closedViews; known = known.Parent {
		if known.Parent != nil {
			known.Parent.Use.Ancestor = true
		}
	}
	if known != nil && known.Use.Closed {
		return fmt.Errorf("a view of %v is %w", st, ErrClosed)
	}
	for ; b != known; b = b.Parent {
		b.Use.OpenAt = st.closedViews
	}
	return nil
}

// checkLoansLocked refuses writes to memory that another buffer has too, or else notes them all.
func checkLoansLocked(uses []use) error {
	for _, u := range uses {
		if u.writesLoanLocked() {
			if err := u.store.loan.Check(&u.buffer.Shape); err != nil {
				return u.store.unwritable(err)
			}
		}
	}
	for _, u := range uses {
		if u.writesLoanLocked() {
			if err := u.store.loan.Write(u.buffer.Span, &u.buffer.Shape); err != nil {
				return u.store.unwritable(err)
			}
		}
	}
	return nil
}

func (u use) writesLoanLocked() bool {
	return u.store.loan != nil && u.mode.Writes() && u.buffer.Span.Len() > 0
}

var errReadOnly = errors.New("it is read-only")

func (st *store) unwritable(err error) error {
	return port.Invalidf("%v cannot be written: %w", st, err)
}

// Close implements port.Store.
func (st *store) Close(b *port.Buffer, writeBack bool) error {
	if b.Parent != nil {
		st.mu.Lock()
		defer st.mu.Unlock()
		if !b.Use.Closed && (b.Use.Ancestor || st.closedViews == 0) {
			st.closedViews++
		}
		b.Use.Closed = true
		return nil
	}
	s := st.s
	s.internal.consult(s.config.strategy.BeforeRelease, &s.internal.collector)
	w, err := st.close(writeBack)
	if w == nil {
		return err
	}
	if err := s.await(context.Background(), w.node); err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.unawaited = append(s.unawaited, w)
		return err
	}
	if err := w.claim(); writeBack {
		return err
	}
	return nil
}

// close closes the whole store, and returns its write-back if it has one.
func (st *store) close(fetch bool) (w *writeBack, err error) {
	st.update(func(add addChore) {
		switch {
		case st.closed:
		case st.held > 0 && !st.s.closing.Load():
			err = port.Invalidf("a host accessor of it is still held")
			return
		default:
			if st.closed = true; st.loan != nil {
				st.returned = st.readOnly
				st.writeBack = &writeBack{store: st, fetch: fetch, detach: st.pins > 0 && !st.readOnly}
				st.writeBack.node = add(st.writeBack, port.ReadWrite).Ref()
			}
			st.retireLocked(add)
		}
		w = st.writeBack
	})
	return w, err
}

// Abandon implements port.Store.
func (st *store) Abandon() {
	st.update(func(add addChore) {
		if !st.closed && st.loan == nil {
			st.closed = true
			st.retireLocked(add)
		}
	})
}

func (st *store) unpin() {
	st.update(func(add addChore) {
		if st.pins--; st.closed {
			st.retireLocked(add)
		}
	})
}

// retireLocked frees a closed store after its last use, unless a recording has it.
func (st *store) retireLocked(add addChore) {
	if st.pins > 0 {
		return
	}
	n := add((*freeing)(st), port.Overwrite)
	if st.writeBack == nil {
		n.bytes = int64(st.memory.Size)
		st.payer.Charge(n.bytes)
	}
}

// An addChore adds a node that uses all of a store.
type addChore func(chore, port.Mode) *node

// update calls change with the store locked, and then sets off the nodes that it has added.
func (st *store) update(change func(addChore)) {
	s := st.s
	var added []*node
	s.internal.lock(0, false)
	st.mu.Lock()
	change(func(c chore, mode port.Mode) *node {
		n := s.internal.newChore(c)
		n.stripe, n.uses = 0, append(n.uses, use{st, new(port.Part(nil, nil, st.memory.Whole())), mode})
		n.followConflictsLocked()
		s.internal.listLocked(n)
		n.recordUsesLocked()
		added = append(added, n)
		return n
	})
	st.mu.Unlock()
	s.internal.unlock(0, false)
	for _, n := range added {
		s.arm(n)
	}
}

// freeing is the chore that frees a store.
type freeing store

func (f *freeing) run(*cascade, *node) bool {
	st := (*store)(f)
	s := st.s
	st.memory.Free()
	for _, d := range s.devices.all() {
		d.Free(&st.memory)
	}
	st.marks.Reset()
	st.mu.Lock()
	defer st.mu.Unlock()
	st.frontier = deps.Frontier[link]{}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.stores, st)
	delete(s.toTrim, st)
	return true
}

func (f *freeing) describe() (name, state string) {
	return fmt.Sprintf("the freeing of %v", (*store)(f)), "is about to be done"
}
