package graph

import (
	"fmt"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/mem"
)

// A writeBack is the chore that gives the caller's memory back. It takes what contents it
// can get, and reports the rest.
type writeBack struct {
	store  *store
	node   ref
	fetch  bool // the caller wants the contents
	detach bool // a recording may yet use the store

	err     error
	spoiled *fault.Fault // behind err, if a command's failure is
	claimed atomic.Bool
}

func (w *writeBack) run(c *cascade, n *node) bool {
	st := w.store
	switch aborted := n.s.aborted.Load(); {
	case !w.fetch:
	case aborted != nil && !n.failed():
		if st.memory.Use(&n.uses[0].buffer.Shape, mem.Host, true) != 0 {
			w.err = aborted.Err
		}
	case !c.fetch(n):
		return false
	case n.failed():
		w.err = n.failure.Load().err
	}
	if w.fetch && w.err == nil {
		if w.spoiled = n.spoiledData(); w.spoiled != nil {
			w.err = w.spoiled.Err
		}
	}
	if w.detach {
		if err := st.memory.Detach(); w.err == nil {
			w.err = err
		}
	} else {
		st.memory.Wrote(&n.uses[0].buffer.Shape, mem.Host) // so that no eviction writes there any more
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	st.loan.Return()
	st.loan = nil
	return true
}

func (w *writeBack) describe() (name, state string) {
	return fmt.Sprintf("the write-back of %v", w.store), "is waiting for a download"
}

// claim returns the error of a write-back that is complete, to the first Close of its buffer only.
func (w *writeBack) claim() error {
	if w.claimed.Swap(true) {
		return nil
	}
	return w.err
}
