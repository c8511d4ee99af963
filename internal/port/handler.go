package port

import (
	"runtime"
	"strings"
)

// Handler is the struct under queue.Handler. Commands are reused but handlers never are, so
// one that has been kept cannot reach a later command.
type Handler struct {
	_       [0]func() // so that no program comes to rely on comparing two
	command *Command  // nil once the group has returned
	target  *Target
}

// Begin makes a new h the handler of an open command.
func (h *Handler) Begin(c *Command) { h.command, h.target = c, c.Target }

// End returns the command, which h no longer leads to.
func (h *Handler) End() (c *Command) {
	c, h.command = h.command, nil
	return c
}

// Target returns the queue of the command while its group is running, and otherwise nil.
func (h *Handler) Target() *Target {
	if h == nil || h.command == nil {
		return nil
	}
	return h.target
}

// Open returns the command if it can still be added to: the group function is
// running and nothing has gone wrong. Otherwise it returns nil.
func (h *Handler) Open() *Command {
	if h != nil && h.command != nil && h.command.open {
		return h.command
	}
	h.reportIfMistaken()
	return nil
}

// Declare is [Command.Declare] if the command is open.
func (h *Handler) Declare(b *Buffer, mode Mode) Ref {
	if c := h.Open(); c != nil {
		return c.Declare(b, mode)
	}
	if h.stale() && inside("/port.Protect") && !inside(groupRun) {
		h.target.Queue.Misuse(errLateAccessor)
	}
	return Ref{}
}

var (
	errStaleHandler = Invalidf("a command group used the handler of an earlier group in place of its own, and that call was ignored")
	errLateAccessor = Invalidf("a kernel or task declared an accessor, and got an empty one: declare it in the command group")
)

// groupRun is the function that calls command groups.
const groupRun = "/queue.Group.run"

func (h *Handler) stale() bool { return h != nil && h.command == nil && h.target != nil }

// reportIfMistaken reports a handler that is being used in a later group. That group's command
// then lacks what the call was meant to add.
func (h *Handler) reportIfMistaken() {
	if h.stale() && inside(groupRun) {
		h.target.Queue.Misuse(errStaleHandler)
	}
}

// inside reports whether the caller has been called from a function. It reads the stack, so
// that groups and kernels pay nothing to say where they are.
func inside(function string) bool {
	var pcs [128]uintptr
	for frames, more := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])]), true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); strings.HasSuffix(frame.Function, function) {
			return true
		}
	}
	return false
}
