package graph

import (
	"slices"
	"time"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/driver/host"
	"github.com/sluice/sluice/internal/port"
)

const (
	maxBatch = 64
	// A batch is expected to take between these times. A node that is expected to
	// take longer is split if it can be.
	minBatchTime = 2 * time.Microsecond
	batchTime    = 8 * time.Microsecond
	// helpTime is the longest that a waiter will knowingly be kept from its context.
	helpTime = 100 * time.Microsecond
	// unknown is the weight of a kernel that has not been timed.
	unknown = 1000 * time.Hour
)

// A runner is a worker, or a goroutine that helps while it waits.
//
// Its batch is a run of nodes in an order that respects their dependencies, claimed
// in one hold of the lock and completed in the next. If an estimate was wrong and
// the batch stalls, another runner revokes it: so a batch never keeps a node from
// an idle core, or a result from a waiter, for much longer than spinTime.
type runner struct {
	pool   *workerPool
	worker int // from 1, or 0 for a waiter
	bell   bell
	until  uint64 // a waiter takes no node that came after what it waits for

	nodes   [maxBatch]*node
	size    int
	retired int // a revocation has completed the nodes before this
	stamp   uint32
	weight  time.Duration // expected
	job     *node         // in place of a batch
	runs    int           // of batches, to time a sample of them

	// cursor is one more than the index of the node being run. The runner advances
	// it without the lock, and whoever swaps in closed stops the batch there.
	cursor atomic.Int32
}

const closed = 1 << 30

// weigh returns how long a node for the pool is expected to take. It needs no lock.
func (n *node) weigh() time.Duration {
	c := n.cmd
	switch c.Op {
	case port.OpCopy, port.OpFill:
		return 20 + time.Duration(c.Accesses[c.Dst].Span.Len()/8)
	case port.OpReplay:
		return c.Replay.Recording.(*recording).script.weigh()
	}
	var picoseconds float64
	for i := range c.Passes {
		pass := &c.Passes[i]
		cost := pass.Cost.Load()
		if cost == 0 && pass.Units > 0 {
			return unknown
		}
		picoseconds += float64(cost) * float64(pass.Units)
	}
	return time.Duration(min(picoseconds*1e-3+1, float64(unknown)))
}

// claim gives r something to execute, if there is anything that it may take.
func (p *workerPool) claim(r *runner) bool {
	if p.running >= p.size || !p.hasWork() {
		return false
	}
	if len(p.jobs) == 0 {
		n := p.ready.head
		if n.weight > batchTime {
			n.weight = max(n.weigh(), batchTime) // it may have been timed since
		}
		if !divisible(n) {
			return p.claimBatch(r)
		}
		p.share(p.pop())
	}
	return p.join(r)
}

func (p *workerPool) claimBatch(r *runner) bool {
	if n := p.ready.head; r.worker == 0 && (n.weight > helpTime || !r.wants(n)) {
		return false
	}
	p.stamp++
	p.running++
	p.handed = false
	r.size, r.retired, r.stamp, r.weight = 0, 0, p.stamp, 0
	budget := min(max(p.weight/time.Duration(p.size), minBatchTime), batchTime)
	r.add(p.pop())
	for next := 0; r.size < maxBatch && r.weight < budget; {
		if n := p.ready.head; n != nil && n.weight <= budget-r.weight && r.wants(n) {
			r.add(p.pop())
		} else if next < r.size {
			p.claimSuccessors(r, r.nodes[next], budget)
			next++
		} else {
			break
		}
	}
	r.cursor.Store(0)
	if r.size > 1 {
		p.batches = append(p.batches, r)
	}
	return true
}

func (r *runner) wants(n *node) bool { return r.until == 0 || n.seq <= r.until || n.step != nil }

func (r *runner) add(n *node) {
	n.stage = stageStarted
	r.nodes[r.size] = n
	r.size++
	r.weight += n.weight
}

// claimSuccessors adds to a batch those successors of n that wait for nothing
// outside it. That is what lets a chain run many nodes for each hold of the lock.
func (p *workerPool) claimSuccessors(r *runner, n *node, budget time.Duration) {
	if !n.plain {
		return
	}
	for _, succ := range n.succ {
		if r.size == maxBatch {
			return
		}
		if succ.stamp != r.stamp {
			succ.stamp, succ.covered = r.stamp, 0
		}
		if succ.covered++; succ.covered == succ.pending && r.wants(succ) && !p.s.trouble(succ) {
			if succ.weight > p.cheap {
				succ.weight = succ.weigh()
			}
			if succ.weight <= budget-r.weight {
				r.add(succ)
			}
		}
	}
}

// execute runs what r has claimed and completes it, letting go of the lock while it
// does. It stops early if done is closed. If a kernel ends the goroutine, the lock
// is left free.
func (r *runner) execute(done <-chan struct{}) {
	p, s := r.pool, r.pool.s
	if r.job != nil {
		r.executeJob(done)
		return
	}
	size := r.size
	r.runs++
	timed := r.weight > p.cheap || r.runs%16 == 1
	s.unlock()
	var start, took time.Duration
	if timed {
		start = now()
	}
	ran, err := r.runBatch(size, done)
	if timed {
		took = now() - start
	}
	s.lock()
	if timed && err == nil {
		r.learn(ran, took)
	}
	r.retire(ran, err)
	if took > spinTime {
		p.revoke(r.stamp)
	}
}

// runBatch returns how many nodes it started, and the error of the last.
func (r *runner) runBatch(size int, done <-chan struct{}) (ran int, err error) {
	returned := false
	defer func() {
		if returned {
			return
		}
		r.cursor.Store(closed)
		value := recover()
		if err = port.Recovered(value); value == nil { // there is no coming back
			r.pool.s.lock()
			r.retire(ran, err)
			r.pool.s.unlock()
		}
	}()
	for err == nil && int(r.cursor.Inc()) <= size {
		ran++
		if err = r.run(r.nodes[ran-1]); err != nil || ran < size && isClosed(done) {
			r.cursor.Store(closed)
		}
	}
	returned = true
	return ran, err
}

func isClosed(done <-chan struct{}) bool {
	if done == nil {
		return false
	}
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// hostLane does the host's copies and fills.
var hostLane host.Lane

// run does the whole of a host command.
func (r *runner) run(n *node) error {
	c := n.cmd
	n.announceStart()
	if !c.Plain() {
		if c.Op == port.OpReplay {
			return c.Replay.Recording.(*recording).script.run()
		}
		if err := r.pool.s.leaseOnHost(n); err != nil {
			return err
		}
	}
	timed := !n.plain && n.timed
	if timed {
		n.start, n.worker = now(), r.worker
	}
	err := runWhole(c)
	if timed {
		n.end = now()
	}
	return err
}

// runWhole does a host command that has its scratch.
func runWhole(c *port.Command) (err error) {
	switch c.Op {
	case port.OpKernel:
		for i := range c.Passes {
			c.Passes[i].Body.Run(0, c.Passes[i].Units)
		}
	case port.OpCopy:
		err = copyOn(&hostLane, c, hostMemory(&c.Accesses[c.Dst]), hostMemory(&c.Accesses[c.Src]))
	case port.OpFill:
		for run := range c.Accesses[c.Dst].Buffer.Runs() {
			err = hostLane.Fill(hostMemory(&c.Accesses[c.Dst]), run, c.Pattern)
		}
	}
	return err
}

func hostMemory(a *port.Access) *host.Memory { return a.Store.(*store).host.Load() }

// learn corrects the estimates of the kernels in a batch, if they were far out.
func (r *runner) learn(ran int, took time.Duration) {
	if ran != r.size || r.retired > 0 || took < r.weight*3/2 && took > r.weight*2/3 {
		return
	}
	for _, n := range r.nodes[:ran] {
		share, units := float64(took)*float64(n.weight)/float64(r.weight), 0
		if n.cmd.Op == port.OpReplay {
			n.cmd.Replay.Recording.(*recording).script.learn(time.Duration(share))
		}
		for i := range n.cmd.Passes {
			units += n.cmd.Passes[i].Units
		}
		for i := range n.cmd.Passes {
			revise(n.cmd.Passes[i].Cost, share, units)
		}
	}
}

// revise notes that some units took some nanoseconds. It leaves an estimate that is
// near enough, since every submitter reads it.
func revise(cost *port.Cost, nanoseconds float64, units int) {
	measured := int64(nanoseconds*1e3/float64(units)) + 1
	if old := cost.Load(); old < measured*3/4 || old > measured*4/3 {
		cost.Store(measured)
	}
}

// retire ends r's batch, of which ran nodes were started and the last gave err.
func (r *runner) retire(ran int, err error) {
	p := r.pool
	if err != nil {
		n := r.nodes[ran-1]
		n.more().err = err
	}
	r.cut(ran, ran)
	p.running--
	p.s.settle()
}

// cut completes the batch's nodes before finished, and gives back those from
// started onwards.
func (r *runner) cut(finished, started int) {
	p, s := r.pool, r.pool.s
	if i := slices.Index(p.batches, r); i >= 0 {
		p.batches = slices.Delete(p.batches, i, i+1)
	}
	for _, n := range r.nodes[started:r.size] {
		if n.stage = stageWaiting; n.pending == 0 {
			s.unblock(n)
		}
	}
	for _, n := range r.nodes[r.retired:finished] {
		if n.kind == kindReplay {
			s.endScript(n)
			continue
		}
		if n.special {
			n.touched = len(n.leases) == len(n.cmd.Scratch) // or it failed to get them
		}
		s.finish(n)
	}
	r.retired, r.size = finished, started
}

// revoke takes back what has not been started from the batches up to a stamp, and
// completes what has been run. Whatever they are stuck in must be timed afresh.
func (p *workerPool) revoke(stamp uint32) {
	for i := len(p.batches) - 1; i >= 0; i-- {
		r := p.batches[i]
		if int32(stamp-r.stamp) < 0 {
			continue
		}
		at := int(r.cursor.Swap(closed))
		if at > r.size {
			continue // it is on its way back
		}
		if at > 0 {
			for _, pass := range r.nodes[at-1].cmd.Passes {
				pass.Cost.Store(0)
			}
		}
		r.cut(max(at-1, 0), at)
	}
	p.s.settle()
}
