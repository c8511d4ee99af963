package dag

// A Ref names one use of a vertex, and stays safe to use when that is over. The zero Ref
// is complete.
type Ref[N any] struct {
	vertex     *Vertex[N]
	generation uint64
}

// Done reports whether the vertex is complete. All that its owners did before then has
// happened before Done returns true.
func (r Ref[N]) Done() bool { return r.vertex == nil || r.vertex.generation.Load() != r.generation }

// Peer names the same generation of another vertex, which keeps in step with this one.
func (r Ref[N]) Peer(v *Vertex[N]) Ref[N] { return Ref[N]{v, r.generation} }

// Gone reports whether the vertex is complete and, if it was kept, swept.
func (r Ref[N]) Gone() bool {
	if r.vertex == nil {
		return true
	}
	r.vertex.mu.Lock()
	defer r.vertex.mu.Unlock()
	return r.Done() && !r.keptLocked()
}

func (r Ref[N]) keptLocked() bool {
	return r.vertex.kept && r.vertex.generation.Load() == r.generation+1
}

// Inspect calls f with the node, which cannot complete meanwhile. If it is complete
// already, Inspect returns false instead. f must not block, or use any vertex.
func (r Ref[N]) Inspect(f func(N)) (incomplete bool) {
	if r.Done() {
		return false
	}
	r.vertex.mu.Lock()
	defer r.vertex.mu.Unlock()
	if r.Done() {
		return false
	}
	f(r.vertex.node)
	return true
}

// Successors calls f with each node that has an edge from the vertex, and with how many of
// its dependencies are unmet, which is known only once it is armed. The rules for f are
// those of [Ref.Inspect].
func (r Ref[N]) Successors(f func(successor N, unmet int)) {
	r.Inspect(func(N) {
		v := r.vertex
		for _, list := range [...][]*Vertex[N]{v.few[:v.count], v.more} {
			for _, successor := range list {
				f(successor.node, int(successor.pending.Load()))
			}
		}
	})
}
