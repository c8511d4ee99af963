package dag

// Blocker returns an incomplete vertex that r is waiting for, directly or not, and that
// itself has no incomplete predecessor. That may be r. The vertices on the way remember
// short cuts, laid out as in a Fenwick tree. So asking again costs little, even when the answer
// has completed meanwhile.
func (r Ref[N]) Blocker() Ref[N] {
	var path []Ref[N]
	for next := r.upstream(); next.vertex != nil; next = r.upstream() {
		path, r = append(path, r), next
	}
	path = append(path, r)
	for i, behind := range path[:len(path)-1] {
		left := len(path) - 1 - i
		behind.Inspect(func(N) {
			if v := behind.vertex; v.blocker.Done() {
				v.blocker = path[i+left&-left]
			}
		})
	}
	return r
}

// upstream returns something incomplete that r waits for, or the zero Ref.
func (r Ref[N]) upstream() (next Ref[N]) {
	r.Inspect(func(N) {
		v := r.vertex
		if !v.blocker.Done() {
			next = v.blocker
			return
		}
		for ; int(v.passed) < len(v.predecessors); v.passed++ {
			if p := v.predecessors[v.passed]; !p.Done() {
				next = p
				return
			}
		}
	})
	return next
}

// Sweep walks the edges from a complete vertex back through all that it depends on, and calls
// free for each that is kept. It stops at those that were swept before, so that each is
// visited once, however many sweeps there are.
func Sweep[N any](root Ref[N], free func(N)) {
	var room [8]Ref[N]
	for stack := append(room[:0], root); len(stack) > 0; {
		r := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; r.vertex == nil {
			continue
		}
		v := r.vertex
		v.mu.Lock()
		kept := r.keptLocked()
		if kept {
			stack, v.kept = append(stack, v.predecessors...), false
			v.forgetLocked()
		}
		v.mu.Unlock()
		if kept {
			free(v.node)
		}
	}
}
