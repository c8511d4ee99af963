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
)

// String returns the name of a command that was given none.
func (op Op) String() string {
	return [...]string{"empty command", "kernel", "copy", "fill", "barrier", "host task", "native task", "replay"}[op]
}

// A Target is the queue that a command is being described for.
type Target struct {
	Queue  Queue
	Device driver.Device
	Info   *driver.Info
	Debug  bool // the graph has the option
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
	spill *Spill
}

// noExtra stands in until a pooled command first needs its own.
var noExtra Extra

// Init makes a command ready for its first use. Its slices start in the memory given.
func (c *Command) Init(d Draft, accesses []Access, passes []Pass) {
	c.Draft, c.Accesses, c.Passes, c.Extra = d, accesses, passes, &noExtra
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

	err error
}

// A Spill is a command's Extra, with room beside it for a launch of the usual size,
// so that a device's pump can fetch it all at once.
type Spill struct {
	extra    Extra
	launches [1]Launch
	args     [6]Arg
}

// Spill returns the memory that More has allocated, or nil.
func (c *Command) Spill() *Spill { return c.spill }

// More returns the extra fields, for writing.
func (c *Command) More() *Extra {
	if c.spill == nil {
		s := new(Spill)
		s.launches[0].Args, s.extra.Launches = s.args[:0], s.launches[:0]
		c.spill, c.Extra = s, &s.extra
	}
	c.extra = true
	return c.Extra
}

// Plain reports whether no extra field is in use.
func (c *Command) Plain() bool { return !c.extra }

// Begin opens the command.
func (c *Command) Begin(t *Target) { c.Target, c.open = t, true }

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

// Declare is [Command.Declare] if the command is open. It does the usual case, a dense
// buffer that is in use on the host, without making a call.
func (h *Handler) Declare(b *Buffer, mode Mode) Ref {
	c := h.Open()
	if c == nil {
		return Ref{}
	}
	if i := len(c.Accesses); i < cap(c.Accesses) && b.Host != nil && c.Target.Info.Kind == driver.Host {
		if memory := b.Host.Load(); memory != nil {
			c.Accesses = c.Accesses[:i+1]
			a := &c.Accesses[i]
			a.Store, a.Buffer, a.Span, a.Mode = b.Store, b, b.Span, mode
			a.bindTo(memory.Bytes)
			return c.ref(i)
		}
	}
	return c.Declare(b, mode)
}

// Declare adds an access to b. A buffer with gaps gets one access that binds it
// and one for each row, so that the gaps take part in nothing.
func (c *Command) Declare(b *Buffer, mode Mode) Ref {
	if b.Err != nil {
		c.Fail(b.Err)
		return Ref{}
	}
	ref := c.ref(len(c.Accesses))
	c.Accesses = append(c.Accesses, Access{})
	a := &c.Accesses[ref.index]
	a.Store, a.Buffer, a.Span, a.Mode = b.Store, b, b.Span, mode
	if c.Target.Info.Kind == driver.Host {
		if err := a.Bind(); err != nil {
			c.Fail(err)
		}
	}
	if !b.Dense() {
		a.Mode = 0
		c.declareRuns(b, mode)
	}
	return ref
}

func (c *Command) declareRuns(b *Buffer, mode Mode) {
	for run := range b.Runs() {
		c.Accesses = append(c.Accesses, Access{Store: b.Store, Buffer: b, Span: run, Mode: mode})
	}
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
	return c.ref(len(c.Scratch) - 1)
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
			return Invalidf("the target of a reduction is used a second time in the same command")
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
		if b := &c.Accesses[j]; j != i && b.Mode != 0 && a.Store == b.Store && a.Span.Overlaps(b.Span) {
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
	c.Op, c.Name, c.Target = OpNone, "", nil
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
}

// A Rebind puts one whole buffer in the place of another.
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
