// Package dag has the edges of a task graph whose nodes come and go on many cores at once.
//
// A [Vertex] counts its unmet dependencies and lists its successors. Nothing else is shared:
// adding an edge locks only its source, and so does completing.
//
//  1. The goroutine that adds a vertex calls [Vertex.Follow] for each dependency. That
//     joins the source's list, unless the source has closed it.
//  2. A vertex that completes calls [Vertex.Close], which closes its list and takes one off
//     the count of each successor. A count starts at zero, and so may go below it.
//  3. The goroutine of step 1 calls [Vertex.Arm], which adds the number of edges that it made.
//
// The count is back at zero only after the last of all these steps, whichever that is. The
// goroutine that brings it there owns the vertex, and may go through the steps again to make
// it wait for something else.
//
// Vertices are reused. Closing one starts its next generation, and a [Ref] names one generation.
package dag

import (
	"sync"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/invariant"
)

// A Vertex is the part of a node of type N that edges lead to and from.
type Vertex[N any] struct {
	// Adding an edge, and meeting one, touch only this first cache line.
	generation atomic.Uint64 // changes under mu
	pending    atomic.Int32
	// Device is nonzero for the commands of one device. An edge between two of them is met
	// as soon as its source is enqueued, since the device will keep their order.
	Device uint8
	// Keep makes the vertex hold on to its predecessors, complete or not, until a [Sweep].
	Keep     bool
	enqueued bool  // guarded by mu
	count    uint8 // of few; guarded by mu
	kept     bool  // it is complete and not yet swept; guarded by mu
	watched  bool  // watchers is not empty; guarded by mu
	mu       sync.Mutex
	few      [3]*Vertex[N] // its first successors; guarded by mu
	node     N

	watchers watchers     // guarded by mu
	more     []*Vertex[N] // its other successors; guarded by mu
	// predecessors is the adding goroutine's until Arm, and is then guarded by mu.
	predecessors []Ref[N]
	expected     int32  // the owner's: what Arm will add to pending
	passed       int32  // how many of the first predecessors are known to be complete; guarded by mu
	blocker      Ref[N] // on the way to what [Ref.Blocker] last found; guarded by mu
	backing      [3]Ref[N]
}

// maxReused is the longest list of edges whose memory a vertex keeps for its next use.
const maxReused = 128

// Init prepares v for its first use, as part of a node.
func (v *Vertex[N]) Init(node N) { v.node, v.predecessors = node, v.backing[:0] }

// Ref names the current generation of v.
func (v *Vertex[N]) Ref() Ref[N] { return Ref[N]{v, v.generation.Load()} }

// Follow makes v wait for another vertex, unless that is complete or is a zero Ref.
func (v *Vertex[N]) Follow(r Ref[N]) {
	if r.vertex == nil || r.Done() && !v.Keep {
		return
	}
	// Most repeated edges come close together, and the others do no harm.
	for _, known := range v.predecessors[max(len(v.predecessors)-len(v.backing), 0):] {
		if known == r {
			return
		}
	}
	invariant.Check(r != v.Ref(), "no vertex follows itself")
	v.predecessors = append(v.predecessors, r)
	v.link(r, v.Device)
}

func (v *Vertex[N]) link(r Ref[N], device uint8) {
	source := r.vertex
	source.mu.Lock()
	if !r.Done() && (!source.enqueued || source.Device != device) {
		source.addLocked(v)
		v.expected++
	}
	source.mu.Unlock()
}

func (v *Vertex[N]) addLocked(successor *Vertex[N]) {
	if int(v.count) == len(v.few) {
		v.more = append(v.more, successor)
		return
	}
	v.few[v.count] = successor
	v.count++
}

// Await makes v wait for the completion of some vertices that are enqueued or complete.
func (v *Vertex[N]) Await(refs []Ref[N]) {
	for _, r := range refs {
		if !r.Done() {
			v.link(r, 0)
		}
	}
}

// Expect makes v wait for some calls of Signal.
func (v *Vertex[N]) Expect(signals int) { v.expected += int32(signals) }

// Arm ends the adding of dependencies. It reports whether they have all been met already.
// If not, the caller has given v away.
func (v *Vertex[N]) Arm() (ready bool) {
	expected := v.expected
	if expected == 0 {
		return true
	}
	v.expected = 0
	pending := v.pending.Add(expected)
	invariant.Check(pending >= 0, "no dependency is met twice")
	return pending == 0
}

// Signal meets one dependency, and reports whether the caller now owns v.
func (v *Vertex[N]) Signal() (ready bool) { return v.pending.Dec() == 0 }

// Waiting reports whether v has been armed and has unmet dependencies.
func (v *Vertex[N]) Waiting() bool { return v.pending.Load() > 0 }

// Detach drops all the edges of a vertex that has never been armed, and that nothing else is using.
func (v *Vertex[N]) Detach() {
	v.few, v.count, v.more, v.expected = [3]*Vertex[N]{}, 0, nil, 0
	v.forgetLocked()
}

// Predecessors returns to the owner of v what it has followed. It must not keep the slice.
func (v *Vertex[N]) Predecessors() []Ref[N] { return v.predecessors }

// Enqueue takes v out of the graph of its device: it drops its predecessors, and meets and
// drops its edges to that device. It calls ready for each successor that the caller now owns.
func (v *Vertex[N]) Enqueue(ready func(N)) {
	var few [4]*Vertex[N]
	met := few[:0]
	v.mu.Lock()
	v.enqueued = true
	first, count, more := v.few, v.count, v.more
	v.few, v.count, v.more = [3]*Vertex[N]{}, 0, nil
	for _, list := range [...][]*Vertex[N]{first[:count], more} {
		for _, successor := range list {
			if successor.Device == v.Device {
				met = append(met, successor)
			} else {
				v.addLocked(successor)
			}
		}
	}
	if !v.Keep {
		v.forgetLocked()
	}
	v.mu.Unlock()
	signal(met, ready)
}

// Close completes v, and calls ready for each successor that the caller now owns. It reports
// whether a goroutine was waiting for it. Unless v is kept, it can be used again.
func (v *Vertex[N]) Close(ready func(N)) (woke bool) {
	invariant.Check(v.pending.Load() >= 0 && v.expected == 0, "a vertex is armed before it completes")
	v.mu.Lock()
	first, count := v.few, v.count
	var watching watchers
	if v.watched {
		watching, v.watchers, v.watched = v.watchers, watchers{}, false
	}
	var more []*Vertex[N]
	if int(count) == len(first) {
		more, v.more = v.more, nil
	}
	keep := v.Keep
	v.few, v.count, v.enqueued, v.kept = [3]*Vertex[N]{}, 0, false, keep
	if !keep {
		v.forgetLocked()
	}
	v.generation.Inc()
	v.mu.Unlock()

	signal(first[:count], ready)
	signal(more, ready)
	if more != nil && cap(more) <= maxReused {
		v.reuse(more)
	}
	return watching.wake()
}

// reuse gives v back the memory of its list, unless its next generation has made another.
func (v *Vertex[N]) reuse(more []*Vertex[N]) {
	clear(more)
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.more == nil {
		v.more = more[:0]
	}
}

func signal[N any](successors []*Vertex[N], ready func(N)) {
	for _, successor := range successors {
		if successor.Signal() {
			ready(successor.node)
		}
	}
}

// forgetLocked drops the references that v has to earlier vertices.
func (v *Vertex[N]) forgetLocked() {
	if len(v.predecessors) == 0 {
		return
	}
	if len(v.predecessors) > len(v.backing) {
		clear(v.backing[:])
	}
	if clear(v.predecessors); cap(v.predecessors) > maxReused {
		v.predecessors = v.backing[:]
	}
	v.predecessors, v.passed, v.blocker = v.predecessors[:0], 0, Ref[N]{}
}
