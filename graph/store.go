package graph

import (
	"fmt"
	"iter"
	"strconv"
	"sync"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/host"
	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/port"
)

// A store is the memory behind a buffer and its views. It is not counted: closing
// it adds a node that writes all of it, and that node frees it.
type store struct {
	// These are set once.
	s        *scheduler
	size     int
	borrowed bool // the host's copy began as the caller's memory

	host      port.HostCopy
	hazards   hazards
	irregular bool                // it has marks or a residency
	marks     *interval.Map[mark] // nil if it has none
	residency *residency          // nil until a device uses it
	held      int                 // host accessors, granted or awaited
	abandoned *accessor           // the latest that was given up
	pins      int                 // recordings
	closed    bool

	name     string
	closing  sync.Mutex // held throughout Close, so that a second waits for the first
	mu       sync.Mutex // guards replicas, and is held to allocate
	replicas []*replica
}

// NewStore implements port.Scheduler. It takes the lock.
func (s *scheduler) NewStore(size int, caller []byte, name string) (port.Store, error) {
	st := &store{s: s, size: size, borrowed: len(caller) > 0, name: name}
	st.hazards.Init(size, users{})
	if st.borrowed || size == 0 {
		st.host.Store(&host.Memory{Bytes: caller})
	}
	s.lock()
	defer s.unlock()
	if s.closing {
		return nil, errGraphClosed
	}
	if s.names.stores++; name == "" {
		st.name = "#" + strconv.Itoa(s.names.stores)
	}
	s.stores[st] = struct{}{}
	return st, nil
}

func (st *store) String() string { return fmt.Sprintf("buffer %q", st.name) }

func (st *store) whole() driver.Span { return driver.Span{Hi: st.size} }

// Host implements port.Store. It needs no lock.
func (st *store) Host() ([]byte, error) {
	if m := st.host.Load(); m != nil {
		return m.Bytes, nil
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.host.Load() == nil {
		m, err := host.Context{}.Alloc(st.size)
		if err != nil {
			return nil, fmt.Errorf("%v: %w", st, err)
		}
		st.host.Store(m.(*host.Memory))
	}
	return st.host.Load().Bytes, nil
}

// HostCopy implements port.Store.
func (st *store) HostCopy() *port.HostCopy { return &st.host }

// Preset implements port.Store.
func (st *store) Preset(data []byte) error {
	memory, err := st.Host()
	copy(memory, data)
	return err
}

// Close implements port.Store. It takes the lock.
func (st *store) Close(b *port.Buffer, writeBack bool) error {
	s := st.s
	if b.Parent != nil {
		s.lock()
		defer s.unlock()
		b.Closed = true
		return nil
	}
	s.config.strategy.BeforeRelease(&s.internal.collector)
	_, err := st.close(writeBack)
	return err
}

// Abandon implements port.Store. It takes the lock.
func (st *store) Abandon() {
	st.s.lock()
	defer st.s.unlock()
	if !st.closed && !st.borrowed {
		st.closed = true
		st.s.retireStore(st)
	}
}

// close closes the whole store. It takes the lock. If the write-back was spoiled,
// it also returns by what.
func (st *store) close(writeBack bool) (*fault, error) {
	st.closing.Lock()
	defer st.closing.Unlock()
	s := st.s
	s.lock()
	defer s.unlock()
	if st.closed {
		return nil, nil
	}
	if st.held > 0 && !s.closing {
		return nil, port.Invalidf("a host accessor of it is still held")
	}
	st.closed = true
	if !st.borrowed {
		s.retireStore(st)
		return nil, nil
	}

	a := s.newAccessor(port.Access{Store: st, Span: st.whole(), Mode: port.ReadWrite})
	a.final, a.fetch = true, writeBack
	st.pins++                                // so that a recording that closes meanwhile does not free it
	_ = s.awaitGrant(&terms{}, a)            // only a context can fail it
	if st.pins > 1 || len(a.node.succ) > 0 { // a replay may come, or has
		s.detach(st)
	}
	s.releaseAccessor(a)
	s.unpin(st)
	return a.fault, a.err
}

// detach moves a store that recordings still use out of its caller's memory. The
// caller holds an accessor of all of it.
func (s *scheduler) detach(st *store) {
	s.unlock()
	own := host.Clone(st.host.Load())
	s.lock()
	st.host.Store(own)
	s.detached++
}

func (s *scheduler) unpin(st *store) {
	if st.pins--; st.closed {
		s.retireStore(st)
	}
}

// retireStore frees a closed store after its last use, unless a recording has it.
func (s *scheduler) retireStore(st *store) {
	if st.pins > 0 {
		return
	}
	n := s.takeNode()
	n.cmd.Accesses = append(n.cmd.Accesses, port.Access{Store: st, Span: st.whole(), Mode: port.Overwrite})
	if n.more().store = st; !st.borrowed {
		n.bytes = int64(st.size)
	}
	s.admitInternal(n, kindFree)
}

// gone is the host's copy of a freed store.
var gone = new(host.Memory)

func (s *scheduler) freeStore(st *store) {
	if st.residency != nil {
		for _, d := range s.devices {
			if st.residency.used&d.bit != 0 {
				d.discard(freeReplica{st, d})
			}
		}
	}
	st.host.Store(gone)
	st.hazards.Init(st.size, users{})
	st.marks, st.residency = nil, nil
	s.review(st)
	delete(s.stores, st)
}

// review keeps count of the irregular stores.
func (s *scheduler) review(st *store) {
	switch irregular := st.marks != nil || st.residency != nil; {
	case irregular && !st.irregular:
		st.irregular = true
		s.irregular++
	case !irregular && st.irregular:
		st.irregular = false
		s.irregular--
	}
}

// writes yields what n is to write.
func writes(n *node) iter.Seq2[*store, driver.Span] {
	return func(yield func(*store, driver.Span) bool) {
		for i := range n.cmd.Accesses {
			a := &n.cmd.Accesses[i]
			if a.Mode.Writes() && a.Span.Len() > 0 && !yield(a.Store.(*store), a.Span) {
				return
			}
		}
	}
}
