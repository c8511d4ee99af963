package dag

// watchers is the goroutines that wait for a vertex.
type watchers struct {
	first chan struct{} // is sent to; it is the waiter's own, so waiting need not allocate
	rest  chan struct{} // is closed
}

func (w watchers) wake() (woke bool) {
	if w.first != nil {
		w.first <- struct{}{}
	}
	if w.rest != nil {
		close(w.rest)
	}
	return w != watchers{}
}

// A Bell is what one goroutine at a time needs for [Ref.Wait].
type Bell struct{ c chan struct{} }

// NewBell returns one that can be used any number of times.
func NewBell() *Bell { return &Bell{make(chan struct{}, 1)} }

// Wait blocks until the vertex is complete or a channel is closed, and reports whether it is complete.
func (r Ref[N]) Wait(b *Bell, cancel <-chan struct{}) (done bool) {
	v, rung := r.vertex, (<-chan struct{})(b.c)
	incomplete := r.Inspect(func(N) {
		if v.watchers.first == nil {
			v.watchers.first, v.watched = b.c, true
		} else {
			rung = v.chanLocked()
		}
	})
	if !incomplete {
		return true
	}
	if cancel != nil {
		select {
		case <-rung:
			return true
		case <-cancel:
		}
		withdrawn := r.Inspect(func(N) {
			if v.watchers.first == b.c {
				v.watchers.first = nil
			}
		})
		if withdrawn {
			return false
		}
	}
	<-rung
	return true
}

// Chan returns a channel that is closed when the vertex is complete.
func (r Ref[N]) Chan() <-chan struct{} {
	done := closed
	r.Inspect(func(N) { done = r.vertex.chanLocked() })
	return done
}

func (v *Vertex[N]) chanLocked() <-chan struct{} {
	if v.watchers.rest == nil {
		v.watchers.rest, v.watched = make(chan struct{}), true
	}
	return v.watchers.rest
}

var closed = func() <-chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()
