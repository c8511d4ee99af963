package graph

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"sync"

	"github.com/google/uuid"
	"go.uber.org/atomic"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/exec"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/hint"
	"github.com/sluice/sluice/internal/observe"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/throttle"
)

var errQueueClosed = fmt.Errorf("the queue is %w", ErrClosed)

// A queue implements port.Queue. It refers to no event; its events keep it alive through its handle.
//
// Commands do not tell their queue that they are complete. It only lists them as they come, on
// one stripe for each core. A wait or a barrier takes the lists, and puts in their place one
// node that follows them all.
type queue struct {
	// These are set once.
	s         *scheduler
	target    port.Target
	device    *device // nil for the host
	name      string
	id        uuid.UUID
	inOrder   bool
	profiling bool
	unfused   bool
	recording *recording // if it records its commands in place of running them
	handle    *cleanup.Ref
	collector collector
	stripes   []stripe
	share     *throttle.Share // of the window; nil if it records
	scope

	account fault.Account
	closed  atomic.Bool   // set under all the locks
	busy    atomic.Bool   // it is in scheduler.busy; changes under scheduler.mu
	used    atomic.Uint32 // has a bit for each stripe that may list something; changes under that stripe
	// gate is what the next command must follow: a barrier, or the last one in order. It
	// changes under all the locks.
	gate link

	_     hint.CacheLine
	mu    sync.Mutex // guards last
	last  link       // follows all the commands that no stripe lists
	order atomic.Uint32

	lanes engine.Queue // its device's
	flow  exec.Flow    // the workers'
}

type stripe struct {
	mu    sync.Mutex // guards nodes
	nodes []link
	_     [len(hint.CacheLine{}) - 32]byte
}

func (s *scheduler) newQueue() *queue {
	q := &queue{s: s, stripes: make([]stripe, s.stripes)}
	q.collector.queue = q
	return q
}

// NewQueue implements port.Scheduler.
func (s *scheduler) NewQueue(c port.QueueConfig) (port.Queue, error) {
	d, err := s.open(c.Device)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", c.Device.Info().Name, err)
	}
	q := s.newQueue()
	q.device, q.id, q.profiling, q.unfused = d, uuid.New(), c.Profiling, c.NoFusion
	q.target = port.Target{Queue: q, Device: c.Device, Info: c.Device.Info(), Debug: s.config.debug}
	if q.inOrder = c.InOrder; q.inOrder {
		q.stripes = nil
	}
	q.scope, q.account.Private = newScope(c.Context, q), c.Context != nil
	q.share, q.flow.Priority = s.window.NewShare(q.activity), c.Priority
	q.lanes.Init(c.Priority, q.ended != nil)

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing.Load() {
		return nil, port.ErrGraphClosed
	}
	if s.made.queues++; s.made.queues == 2 {
		s.several.Store(true)
		s.pool.Slice()
	}
	if d != nil {
		d.Attach(&q.lanes)
	}
	q.name = cmp.Or(c.Name, fmt.Sprint("queue ", s.made.queues))
	q.handle = s.handles.Add(cleanup.Queue, handle{}, nil)
	s.queues[q] = struct{}{}
	return q, nil
}

// activity says whether the queue's commands will complete without the program's help.
func (q *queue) activity() throttle.Activity {
	a := q.s.activity()
	if a == throttle.Working && q.s.several.Load() && upToProgram(q.join().Blocker()) {
		return throttle.Aside
	}
	return a
}

// A handle is the object behind a lifetime that has nothing native to free.
type handle struct{}

func (handle) Release() error { return nil }

func (q *queue) String() string { return fmt.Sprintf("%q (%v)", q.name, q.id) }

// Load implements port.Queue.
func (q *queue) Load(e *port.Entry) (port.Kernel, error) { return q.device.Load(e) }

// Misuse implements port.Queue.
func (q *queue) Misuse(err error) { q.s.ledger.Note(&q.account, err) }

// lock takes one stripe, or else all the locks.
func (q *queue) lock(stripe uint8, exclusive bool) {
	if !exclusive {
		q.stripes[stripe].mu.Lock()
		return
	}
	q.mu.Lock()
	for i := range q.stripes {
		q.stripes[i].mu.Lock()
	}
}

func (q *queue) unlock(stripe uint8, exclusive bool) {
	if !exclusive {
		q.stripes[stripe].mu.Unlock()
		return
	}
	for i := range q.stripes {
		q.stripes[i].mu.Unlock()
	}
	q.mu.Unlock()
}

// appendLocked puts a node behind the queue's gate. An exclusive one follows all the queue's
// earlier commands too, and is its next gate.
func (q *queue) appendLocked(n *node, exclusive bool) {
	why := observe.Barrier
	if q.inOrder {
		why = observe.InOrder
	}
	if exclusive {
		n.follow(q.last, why)
		for i := range q.stripes {
			q.stripes[i].takeLocked(func(earlier link) { n.follow(earlier, why) })
		}
		q.gate, q.last = n.link(), n.link()
	} else {
		n.follow(q.gate, why)
		q.listLocked(n)
	}
	// This comes last. A join that clears the flag after this look will then find the node.
	if !q.busy.Load() && q.recording == nil {
		q.s.noteBusy(q)
	}
}

func (q *queue) listLocked(n *node) {
	if bit := uint32(1) << n.stripe; q.used.Load()&bit == 0 {
		q.used.Add(bit)
	}
	list := &q.stripes[n.stripe].nodes
	if len(*list) == cap(*list) && len(*list)*len(q.stripes) >= bloat && q.recording == nil {
		q.s.noteBloat(q)
	}
	*list = q.s.appendLink(*list, n.link())
}

// appendLink appends to a list, and first makes room by forgetting what it can. Leaving as
// much room as there are nodes left makes that constant time for each.
func (s *scheduler) appendLink(list []link, l link) []link {
	const least, most = 32, 4096
	if len(list) == cap(list) {
		list = slices.DeleteFunc(list, s.forgettable)
		if cap(list) > 4*len(list)+most {
			list = slices.Clone(list)
		}
		list = slices.Grow(list, max(len(list), least))
	}
	return append(list, l)
}

func (s *stripe) takeLocked(f func(link)) {
	const most = 4096
	for _, l := range s.nodes {
		f(l)
	}
	if clear(s.nodes); cap(s.nodes) > most {
		s.nodes = nil
	}
	s.nodes = s.nodes[:0]
}

// join returns a node that follows all the commands submitted so far.
func (q *queue) join() link {
	q.mu.Lock()
	defer q.mu.Unlock()
	j := joiner{s: q.s}
	j.add(q.last)
	for used := q.used.Load(); used != 0; used &= used - 1 {
		i := bits.TrailingZeros32(used)
		stripe := &q.stripes[i]
		stripe.mu.Lock()
		if len(stripe.nodes) == 0 {
			q.used.Sub(1 << i)
		}
		stripe.takeLocked(j.add)
		stripe.mu.Unlock()
	}
	q.last = j.end()
	return q.last
}

// Close implements port.Queue.
func (q *queue) Close() {
	q.lock(0, true)
	again := q.closed.Swap(true)
	if q.recording != nil {
		for i := range q.stripes {
			q.stripes[i].nodes = nil
		}
	}
	q.unlock(0, true)
	if q.recording != nil {
		return
	}
	s, tail := q.s, q.join()
	if !again && q.hasEnded() { // the program has given the commands up, and knows what becomes of them
		s.ledger.Heard(q.cancellation, &q.account)
	}
	if s.ledger.Close(&q.account); !again && q.device != nil {
		q.device.Detach(&q.lanes)
	}
	s.mu.Lock()
	if q.busy.Swap(false) {
		delete(s.busy, q)
		s.tails = s.appendLink(s.tails, tail)
	}
	delete(s.queues, q)
	delete(s.toTrim, q)
	s.mu.Unlock()
	q.handle.Close()
}
