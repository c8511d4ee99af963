package dag

import "slices"

// Blocker returns an incomplete vertex that r is waiting for, directly or not, and that
// itself has no incomplete predecessor. That may be r. Each vertex on the way remembers
// the answer, so asking again costs little while it holds.
func (r Ref[N]) Blocker() Ref[N] {
	var path []Ref[N]
	for next := r.upstream(); next.vertex != nil; next = r.upstream() {
		path, r = append(path, r), next
	}
	for _, behind := range path {
		behind.Inspect(func(N) { behind.vertex.blocker = r })
	}
	return r
}

// upstream returns something incomplete that r waits for, or the zero Ref.
func (r Ref[N]) upstream() (next Ref[N]) {
	r.Inspect(func(N) {
		v := r.vertex
		if !v.blocker.Done() {
			next = v.blocker
		} else if i := slices.IndexFunc(v.predecessors, func(p Ref[N]) bool { return !p.Done() }); i >= 0 {
			next = v.predecessors[i]
		}
	})
	return next
}

// Sweep walks the edges from a vertex back through all that it depends on, and calls free
// for each complete one that is kept. It stops at those that were swept before, so that
// each is visited once, however many sweeps there are.
func Sweep[N any](root Ref[N], free func(N)) {
	var incomplete map[Ref[N]]bool
	for stack := []Ref[N]{root}; len(stack) > 0; {
		r := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; r.vertex == nil || incomplete[r] {
			continue
		}
		v := r.vertex
		v.mu.Lock()
		kept := r.keptLocked()
		switch {
		case kept:
			stack, v.kept = append(stack, v.predecessors...), false
			v.forgetLocked()
		case !r.Done():
			if incomplete == nil {
				incomplete = map[Ref[N]]bool{}
			}
			stack, incomplete[r] = append(stack, v.predecessors...), true
		}
		v.mu.Unlock()
		if kept {
			free(v.node)
		}
	}
}
