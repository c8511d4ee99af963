package exec

import (
	"runtime"
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/fair"
)

// Once a pool has several flows, its workers run in time slices. Within a slice a worker takes
// whatever is nearest, as ever. At the end of one it lets other goroutines have its core, sorts all
// the queued tasks by flow, and takes the one whose turn it is. So a backlog of short tasks pays
// for fairness only now and then, and one of long tasks is served wholly by turns.

// A Flow is the tasks of one of a program's queues.
type Flow = fair.Line[*Task]

// slice is how long a worker goes on before it looks whose turn it is.
const slice = 250 * time.Microsecond

// Slice makes the pool share its workers between flows from now on.
func (p *Pool) Slice() { p.slicing.Store(true) }

func (p *Pool) now() time.Duration { return time.Since(p.began) }

// turns holds the tasks that have been sorted by flow.
type turns struct {
	length atomic.Int32 // changes under mu
	mu     sync.Mutex   // guards the rest, and all flows
	queue  fair.Queue[*Task]
	common Flow // of the tasks that have none
}

// add puts tasks at the end of their flows, or else at the front.
func (t *turns) add(front bool, tasks ...*Task) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, task := range tasks {
		flow := task.Flow
		if flow == nil {
			flow = &t.common
		}
		if front {
			t.queue.PushFront(flow, task)
		} else {
			t.queue.Push(flow, task)
		}
	}
	t.length.Store(int32(t.queue.Len()))
}

// next returns the task whose turn it is, or nil.
func (t *turns) next() *Task {
	if t.length.Load() == 0 {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.queue.Len() == 0 {
		return nil
	}
	t.length.Dec()
	return t.queue.Pop()
}

// overdue reports whether the worker's slice has ended.
func (w *Worker) overdue() bool { return w.pool.slicing.Load() && w.pool.now() >= w.deadline }

func (w *Worker) beginSlice() {
	if w.pool.slicing.Load() {
		w.deadline = w.pool.now() + slice
	}
}

// rotate ends a slice. It is given the task that the worker would have run next, or nil.
func (w *Worker) rotate(next *Task) *Task {
	p := w.pool
	runtime.Gosched()
	if w.beginSlice(); next != nil && !p.backlogged() {
		return next
	}
	if p.slicing.Load() {
		p.sortByFlow()
	}
	if next != nil {
		p.turns.add(false, next)
	}
	return w.search()
}

func (p *Pool) sortByFlow() {
	var room [64]*Task
	for i := range p.queues {
		q := &p.queues[i]
		for left := int(q.length.Load()); left > 0; {
			tasks := q.takeHalf(room[:])
			p.turns.add(false, tasks...)
			left -= max(len(tasks), 1)
		}
	}
}

// takeTurn returns the task whose turn it is, or nil.
func (w *Worker) takeTurn() *Task {
	t := w.pool.turns.next()
	if t != nil && w.pool.turns.length.Load() > 0 {
		w.pool.wake(1)
	}
	return t
}

// A loop cannot wait for the end of a slice, since its chunks are the user's code. So it keeps them
// short: they start small, and grow for as long as they take less than a slice.

// firstChunk is how many blocks a loop's first chunks have, unless the pool is slicing. It is
// enough that most loops are never timed.
const firstChunk = 64

// adapt sets the size of later chunks, given how long one of the present size has taken. A call may
// have a large fixed cost, so chunks may always take a few times as long as the fastest.
func (l *loop) adapt(blocks int, took time.Duration) {
	const growth, overFastest = 16, 4
	fastest := l.fastest.Load()
	if fastest == 0 || took < fastest {
		fastest = took
		l.fastest.Store(took)
	}
	factor := min(float64(max(slice, overFastest*fastest))/float64(took+1), growth)
	l.most.Store(int32(min(max(factor*float64(blocks), 1), maxBlocks)))
}

// list gives a loop a place at the front of its flow, so that any worker can resume it. The
// caller has one of its blocks.
func (w *Worker) list(l *loop) {
	if !l.listed.Swap(true) {
		w.pool.turns.add(true, &l.resume)
	}
}

// resuming is the task of a loop that is listed. It stays so for as long as it has blocks.
type resuming loop

func (r *resuming) Run(w *Worker) {
	l := (*loop)(r)
	l.listed.Store(false)
	defer w.leave(nil, 0)
	if w.join(l) {
		w.list(l)
		w.pool.wake(1)
		l.job.Work(w, &w.share)
	}
}
