package exec

import (
	"sync"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/hint"
)

// A queue holds tasks in order of arrival, in a ring that grows. It fills two cache lines, and
// idle workers watch the first.
type queue struct {
	length atomic.Int32 // changes under mu
	post   post         // of the queue's worker
	mu     sync.Mutex   // guards the rest
	ring   []*Task      // its length is a power of two, or zero
	head   int
	_      hint.CacheLine
}

// hasWork reports whether there is a task, or a posted loop.
func (q *queue) hasWork() bool { return q.length.Load() > 0 || q.post.version.Load()&1 != 0 }

const (
	firstRing   = 64
	largestKept = 4096 // a larger ring is dropped when it is empty
)

func (q *queue) at(i int) **Task { return &q.ring[(q.head+i)&(len(q.ring)-1)] }

// push appends up to firstRing tasks.
func (q *queue) push(tasks ...*Task) {
	q.mu.Lock()
	defer q.mu.Unlock()
	length := int(q.length.Load())
	if length+len(tasks) > len(q.ring) {
		ring := make([]*Task, max(2*len(q.ring), firstRing))
		for i := range length {
			ring[i] = *q.at(i)
		}
		q.ring, q.head = ring, 0
	}
	for i, t := range tasks {
		*q.at(length + i) = t
	}
	q.length.Store(int32(length + len(tasks)))
}

// takeHalf removes the older half of the tasks, or as many as fit a slice.
func (q *queue) takeHalf(into []*Task) []*Task {
	q.mu.Lock()
	defer q.mu.Unlock()
	length := int(q.length.Load())
	into = into[:min(len(into), (length+1)/2)]
	for i := range into {
		into[i], *q.at(i) = *q.at(i), nil
	}
	q.head += len(into)
	q.length.Store(int32(length - len(into)))
	if length == len(into) && len(q.ring) > largestKept {
		q.ring = nil
	}
	return into
}
