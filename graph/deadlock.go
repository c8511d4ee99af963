package graph

import (
	"sync"
	"time"

	"go.uber.org/atomic"
)

// waits is the edges that running commands have added to the graph by waiting. Every cycle has
// one of them, since all other edges lead to newer nodes.
//
// Most waits are short, and a search for cycles walks the graph. So one search serves all the
// waits that are still there a moment later.
type waits struct {
	some atomic.Bool // byTarget is not empty

	mu       sync.Mutex // guards the rest, and is held to search
	byTarget map[ref]map[*wait]struct{}
	timer    *time.Timer // of the next search
	due      bool
	walked   int // nodes, in the last search
}

// A wait is one of those edges.
type wait struct {
	waiter, target ref
	refused        chan struct{} // closed if the target cannot complete before the waiter
}

func (w *waits) add(waiter, target ref) *wait {
	edge := &wait{waiter, target, make(chan struct{})}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byTarget == nil {
		w.byTarget = map[ref]map[*wait]struct{}{}
	}
	if w.byTarget[target] == nil {
		w.byTarget[target] = map[*wait]struct{}{}
	}
	w.byTarget[target][edge] = struct{}{}
	w.some.Store(true)
	w.scheduleLocked()
	return edge
}

func (w *waits) remove(edge *wait) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.removeLocked(edge)
}

func (w *waits) removeLocked(edge *wait) {
	if delete(w.byTarget[edge.target], edge); len(w.byTarget[edge.target]) == 0 {
		delete(w.byTarget, edge.target)
	}
	if len(w.byTarget) == 0 {
		w.some.Store(false)
		w.due = w.due && !w.timer.Stop()
	}
}

// recheck is called when edges that were dropped at enqueue have been put back.
func (w *waits) recheck() {
	if w.some.Load() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.scheduleLocked()
	}
}

// scheduleLocked sees to it that a search will come. The longer the last one was, the later
// that is, which keeps searching to a small part of one core.
func (w *waits) scheduleLocked() {
	if w.due || len(w.byTarget) == 0 {
		return
	}
	delay := time.Millisecond + time.Duration(w.walked)*4*time.Microsecond
	if w.due = true; w.timer == nil {
		w.timer = time.AfterFunc(delay, w.search)
	} else {
		w.timer.Reset(delay)
	}
}

// search refuses a wait in each cycle that it finds. That may uncover others, for the next search.
func (w *waits) search() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.due = false
	culprits := w.cyclesLocked()
	for edge := range culprits {
		w.removeLocked(edge)
		close(edge.refused)
	}
	if len(culprits) > 0 {
		w.scheduleLocked()
	}
}

// cyclesLocked walks depth first from every waiter, and returns the last wait on each path that
// runs into itself.
func (w *waits) cyclesLocked() map[*wait]bool {
	type visit struct {
		node    ref
		last    *wait
		leaving bool
	}
	var stack []visit
	for _, edges := range w.byTarget {
		for edge := range edges {
			stack = append(stack, visit{node: edge.waiter})
		}
	}
	culprits, onPath := map[*wait]bool{}, map[ref]bool{}
	for len(stack) > 0 {
		v := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		switch cycle, seen := onPath[v.node]; {
		case v.leaving:
			onPath[v.node] = false
		case v.node.Done():
		case cycle:
			culprits[v.last] = true
		case !seen:
			onPath[v.node], stack = true, append(stack, visit{node: v.node, leaving: true})
			successors(v.node, func(next ref) { stack = append(stack, visit{node: next, last: v.last}) })
			for edge := range w.byTarget[v.node] {
				stack = append(stack, visit{node: edge.waiter, last: edge})
			}
		}
	}
	w.walked = len(onPath)
	return culprits
}

// successors calls f with the nodes that have an edge from one that is incomplete.
func successors(r ref, f func(ref)) {
	r.Successors(func(next *node, _ int) { f(next.Ref()) })
	r.Inspect(func(n *node) {
		if n.step != nil {
			n.step.successors(f)
		}
	})
}
