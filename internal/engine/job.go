package engine

import (
	"time"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/port"
)

// An Owner is told how its job is getting on. The methods that return woke report whether
// they have made a goroutine runnable.
type Owner interface {
	// Claimed is called when a claim that had to wait has been granted. Or else the job has been
	// cancelled, or has an error or a loss.
	Claimed() (woke bool)
	// Issuing is called just before the job goes to the driver, perhaps more than once. It
	// fills in [Job.After]. If it returns false, the job ends without having started.
	Issuing() bool
	// Awaited reports whether other commands for the device follow the job, and whether
	// something on the host waits for it.
	Awaited() (followed, watched bool)
	// RunNative runs the command's native task.
	RunNative(port.Native) error
	// Enqueued is called once the driver has accepted the whole command. Only a driver that
	// runs Go has any use for the command after that.
	Enqueued() (woke bool)
	// Ended is called last, when the device no longer touches anything of the job's.
	Ended() (woke bool)
}

// A Job is one command's stay with an engine. Once the command is enqueued, the job is the
// record of what the device may still touch.
type Job struct {
	// The owner sets these.
	Owner   Owner
	Command *port.Command
	Queue   *Queue
	Order   uint64          // of submission, in its queue
	Cancel  <-chan struct{} // once this is closed, it need not wait for memory or its turn
	After   []Ticket        // of the enqueued commands that it depends on
	Timed   bool
	// Sequence, if it is set, keeps the command's graph. Its launches then fail one by one, as Traps.
	Sequence *Sequence

	// The engine sets these.
	Ticket     Ticket
	Leases     []*mem.Block // its scratch, by index, and then any staging memory
	Touched    bool         // it may have changed its buffers
	Err        error
	Traps      []Trap
	Lost       *fault.Fault // a failure of its whole lane or device
	Start, End time.Duration

	claim
	refusal    error          // of its launch, if that was relayed
	passFailed bool           // on a driver that runs Go
	writes     []bool         // by access, while it has its turns
	kernels    []*kernel      // by launch, to explain its traps
	held       []*cleanup.Ref // the sub-buffers, images and fences that it uses, until it ends
}

// A Ticket is a place in a lane, or zero.
type Ticket struct {
	lane     *lane
	position uint64
	queue    *Queue
}

// Lane returns the number of the ticket's lane, from 1, or 0 for the zero Ticket.
func (t Ticket) Lane() int {
	if t.lane == nil {
		return 0
	}
	return t.lane.index + 1
}

func (t Ticket) passedLocked() bool { return t.lane == nil || t.lane.passed >= t.position }

// Submit gives the engine a job that has its claim and its data, or is empty, and reports whether that has woken a goroutine.
func (e *Engine) Submit(j *Job) (woke bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.readyLocked(j)
}

func (e *Engine) readyLocked(j *Job) (woke bool) {
	e.ready.Push(&j.Queue.jobs, j)
	return e.ready.Len() > 0 && e.wakePumpLocked()
}

func (e *Engine) wakePumpLocked() (woke bool) {
	switch {
	case e.issuing != nil || e.stopped:
		return false
	case e.pumping:
		return e.bell.ring()
	}
	e.pumping = true
	e.goroutines.Go((&pump{Engine: e}).run)
	return true
}

// Release gives back what a job that has ended was using, and makes it ready for reuse.
func (e *Engine) Release(j *Job) {
	if len(j.Leases) > 0 {
		for _, b := range j.Leases {
			if b != nil {
				e.Scratch.Add(-b.Size)
			}
		}
		e.mu.Lock()
		e.putLocked(j.Leases...)
		e.pager.wakeLocked()
		e.mu.Unlock()
	}
	e.Unclaim(j)
	clear(j.Leases)
	clear(j.After)
	clear(j.segments)
	*j = Job{
		Owner: j.Owner, After: j.After[:0], Leases: j.Leases[:0],
		claim: claim{segments: j.segments[:0]}, writes: j.writes, kernels: j.kernels[:0], held: j.held,
	}
}
