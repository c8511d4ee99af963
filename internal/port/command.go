package port

import (
	"context"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/driver"
)

// Op is what a command does.
type Op uint8

// The operations.
const (
	OpNone     Op = iota // only waits for its dependencies
	OpKernel             // Passes, and Launches unless it is for the host
	OpCopy               // Accesses[Src] to Accesses[Dst]
	OpFill               // Pattern over Accesses[Dst]
	OpBarrier            // orders its whole queue
	OpHostTask           // HostTask
	OpNative             // NativeTask
	OpReplay             // Replay
	OpPrefetch           // only brings its data
)

// String returns the name of a command that was given none.
func (op Op) String() string {
	return [...]string{"empty command", "kernel", "copy", "fill", "barrier", "host task", "native task", "replay", "prefetch"}[op]
}

// A Target is the queue that a command is being described for.
type Target struct {
	Queue  Queue
	Device driver.Device
	Info   *driver.Info
	Debug  bool // the graph has the option
	// Fuses is set if the queue records, and may fuse kernels. Its commands are not bound to
	// the host's copies until it is known which are needed.
	Fuses bool
}

// A Command is the result of a command group. It is pooled: its slices keep
// their capacity, so that describing a command allocates nothing.
//
// The fields that every host kernel needs come first, to share cache lines.
type Command struct {
	generation atomic.Uint32
	Op         Op
	open       bool
	extra      bool // some field of Extra is in use
	Accesses   []Access
	Passes     []Pass
	Name       string
	Target     *Target
	Draft      Draft
	*Extra

	// These back the slices of a command of the usual size.
	passes   [1]Pass
	accesses [4]Access
}

// noExtra stands in until a pooled command first needs its own.
var noExtra Extra

// NewCommand returns a command that is ready for its first use.
func NewCommand() *Command {
	c := &Command{Extra: &noExtra}
	c.Accesses, c.Passes = c.accesses[:0], c.passes[:0]
	return c
}

// Extra is the part of a command that a plain host kernel leaves alone. Write
// to it through [Command.More].
type Extra struct {
	After    []Signal
	Scratch  []Scratch
	Launches []Launch

	Dst, Src   int
	Box        [3]int    // of a copy, as for driver.Lane.Copy
	Pitch      [2][2]int // the row and slice pitch of Dst, then of Src
	Pattern    []byte
	HostTask   func(context.Context) error
	NativeTask func(Native) error
	Replay     Replay
	Fusible    Fusible // or nil

	err error
}

// More returns the extra fields, for writing.
func (c *Command) More() *Extra {
	if c.Extra == &noExtra {
		c.Extra = new(Extra)
	}
	c.extra = true
	return c.Extra
}

// Plain reports whether no extra field is in use.
func (c *Command) Plain() bool { return !c.extra }

// Begin opens the command.
func (c *Command) Begin(t *Target, d Draft) { c.Target, c.Draft, c.open = t, d, true }

// Fail closes the command with an error, which Seal returns. The first wins.
func (c *Command) Fail(err error) {
	if c.open = false; c.err == nil {
		c.More().err = err
	}
}

// Do sets the operation, and reports whether it was the first.
func (c *Command) Do(op Op) bool {
	if c.Op != OpNone {
		c.Fail(Invalidf("a command group holds one command, but a %v follows a %v", op, c.Op))
		return false
	}
	c.Op = op
	return true
}

// Label returns the name that errors and traces use.
func (c *Command) Label() string {
	if c.Name == "" {
		return c.Op.String()
	}
	return c.Name
}

// OnHost reports whether the command uses the host's copy of its buffers.
func (c *Command) OnHost() bool { return c.Target.Info.Kind == driver.Host || c.Op == OpHostTask }

// Empty reports whether the command has nothing to run, and so touches no data.
func (c *Command) Empty() bool {
	switch c.Op {
	case OpKernel:
		for i := range c.Passes {
			if c.Passes[i].Units > 0 {
				return false
			}
		}
		return true
	case OpCopy, OpFill:
		return c.Accesses[c.Dst].Span.Len() == 0
	}
	return c.Op == OpNone || c.Op == OpBarrier
}

// Prints reports whether the command has a stream.
func (c *Command) Prints() bool {
	for i := range c.Scratch { // a running replay may be changing the other fields
		if c.Scratch[i].Sink != nil {
			return true
		}
	}
	return false
}

// Bind is [Access.Bind] for all the command's accesses.
func (c *Command) Bind() error {
	for i := range c.Accesses {
		if err := c.Accesses[i].Bind(); err != nil {
			return err
		}
	}
	return nil
}

// A Place is where the first byte of an access lies.
type Place struct {
	Memory driver.Memory
	Offset int
}

// CopyOn enqueues a copy.
func (c *Command) CopyOn(lane driver.Lane, dst, src Place) error {
	return lane.Copy(
		driver.Place{Memory: dst.Memory, Offset: dst.Offset, RowPitch: c.Pitch[0][0], SlicePitch: c.Pitch[0][1]},
		driver.Place{Memory: src.Memory, Offset: src.Offset, RowPitch: c.Pitch[1][0], SlicePitch: c.Pitch[1][1]},
		c.Box)
}

// Declare adds an access to b.
func (c *Command) Declare(b *Buffer, mode Mode) Ref {
	if b.Err != nil {
		c.Fail(b.Err)
		return Ref{}
	}
	a := extend(&c.Accesses)
	a.Store, a.Buffer, a.Span, a.Mode = b.Store, b, b.Span, mode
	if c.Target.Info.Kind == driver.Host && !c.Target.Fuses {
		if err := a.Bind(); err != nil {
			c.Fail(err)
		}
	}
	return c.ref(len(c.Accesses) - 1)
}

// Reserve makes r the command's only access to its bytes, as the target of a
// reduction must be.
func (c *Command) Reserve(r Ref) {
	if r.In(c) {
		r.Access().Sole = true
		c.More()
	}
}

// Lease adds scratch.
func (c *Command) Lease(s Scratch) Ref {
	if limit := c.Target.Info.MaxAlloc; int64(s.Size) > limit {
		c.Fail(Unsupportedf("%d bytes of scratch, where one allocation holds at most %d", s.Size, limit))
		return Ref{}
	}
	more := c.More()
	more.Scratch = append(more.Scratch, s)
	return c.ref(^(len(c.Scratch) - 1))
}

func (c *Command) ref(index int) Ref {
	return Ref{command: c, generation: c.generation.Load(), index: int32(index)}
}

// Seal closes the command and returns what is wrong with it, if anything.
func (c *Command) Seal() error {
	c.open = false
	if !c.extra {
		return nil
	}
	if c.err != nil {
		return c.err
	}
	for i := range c.Accesses {
		a := &c.Accesses[i]
		if a.Sole && c.overlapped(i) {
			return Invalidf("a result is used a second time in the same command, which cannot work in place: it may share no element with an input or another result")
		}
		if c.Op == OpHostTask {
			if err := a.Bind(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Command) overlapped(i int) bool {
	a := &c.Accesses[i]
	for j := range c.Accesses {
		if b := &c.Accesses[j]; j != i && a.Buffer.Overlaps(b.Buffer) {
			return true
		}
	}
	return false
}

// Reset lets go of all that the command refers to, and ends its handles.
func (c *Command) Reset() {
	c.generation.Inc()
	for i := range c.Passes {
		if p := &c.Passes[i]; p.Closure {
			p.Body.Clear()
		}
	}
	c.Op, c.Name, c.Target, c.Draft = OpNone, "", nil, nil
	if len(c.Accesses) > len(c.accesses) {
		clear(c.accesses[:]) // it has outgrown them
	}
	c.Accesses, c.Passes = emptied(c.Accesses), c.Passes[:0]
	if c.extra {
		c.extra = false
		*c.Extra = Extra{
			After: emptied(c.After), Scratch: emptied(c.Scratch),
			Launches: c.Launches[:0], Pattern: c.Pattern[:0],
		}
	}
}

// emptied clears s for reuse, unless it has grown unusually large.
func emptied[T any](s []T) []T {
	const keep = 64
	if cap(s) > keep {
		return nil
	}
	clear(s)
	return s[:0]
}

// A Replay says which recording to run, and what to change for this one run.
type Replay struct {
	Recording Recording
	Recorder  Queue // describes replacements for the recorded device
	Rebinds   []Rebind
	Replaces  []Replace
	Batches   []*Command // that do the work of several steps each; the scheduler sets them
}

// A Rebind puts one buffer or view in the place of another.
type Rebind struct{ Old, New *Buffer }

// A Replace puts a sealed command in the place of a recorded one. The replay
// owns the command's Draft.
type Replace struct {
	Step Signal
	With *Command
}

// ReplayOption is the struct under queue.ReplayOption.
type ReplayOption struct{ apply func(*Command) }

// NewReplayOption returns an option that edits an open replay command.
func NewReplayOption(apply func(*Command)) ReplayOption { return ReplayOption{apply} }

// Apply edits c.
func (o ReplayOption) Apply(c *Command) {
	if o.apply != nil {
		o.apply(c)
	}
}
