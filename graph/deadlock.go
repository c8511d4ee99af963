package graph

import (
	"iter"
	"sync"
)

// waits is the edges that running commands have added to the graph by waiting. Only they can
// close a cycle, since every other edge leads to a newer node.
type waits struct {
	mu       sync.Mutex // guards byTarget, and is held to search
	byTarget map[ref]map[*wait]struct{}
}

// A wait is one of those edges.
type wait struct{ waiter, target ref }

// add notes that a command waits for a node, unless that node cannot complete before it.
func (w *waits) add(edge *wait) (ok bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for r := range downstream(edge.waiter, w.byTarget, map[ref]bool{}) {
		if r == edge.target {
			return false
		}
	}
	if w.byTarget == nil {
		w.byTarget = map[ref]map[*wait]struct{}{}
	}
	if w.byTarget[edge.target] == nil {
		w.byTarget[edge.target] = map[*wait]struct{}{}
	}
	w.byTarget[edge.target][edge] = struct{}{}
	return true
}

func (w *waits) remove(edge *wait) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if delete(w.byTarget[edge.target], edge); len(w.byTarget[edge.target]) == 0 {
		delete(w.byTarget, edge.target)
	}
}

// downstream yields an incomplete node, and every other that cannot complete until it has. It leaves
// out those that have been seen.
func downstream(from ref, waiters map[ref]map[*wait]struct{}, seen map[ref]bool) iter.Seq[ref] {
	return func(yield func(ref) bool) {
		var stack []ref
		visit := func(r ref) {
			if !seen[r] && !r.Done() {
				seen[r], stack = true, append(stack, r)
			}
		}
		for visit(from); len(stack) > 0; {
			r := stack[len(stack)-1]
			if stack = stack[:len(stack)-1]; !yield(r) {
				return
			}
			r.Successors(func(next *node, _ int) { visit(next.Ref()) })
			r.Inspect(func(n *node) {
				if n.step != nil {
					n.step.successors(visit)
				}
			})
			for w := range waiters[r] {
				visit(w.waiter)
			}
		}
	}
}
