package queue

import (
	"context"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/internal/port"
)

// A Group describes one command. It declares accessors and dependencies, in any
// order, and at most one thing to do: a kernel, a host task, a native task, a
// barrier, a copy, a fill or a replay. A group may call another to do that,
// as in buffer.Fill(b, 0)(h). One with nothing to do only waits for what it
// declares. Mistakes, and a panic, become the error of Submit.
type Group func(*Handler)

// run calls g, and returns the command that it has described.
func (g Group) run(h *port.Handler) (c *port.Command) {
	defer func() {
		c = h.End()
		if value := recover(); value != nil {
			c.Fail(port.Recovered(value))
		}
	}()
	if g == nil {
		(*Handler)(h).Fail(port.Invalidf("the command group is nil"))
	} else {
		g((*Handler)(h))
	}
	return nil
}

// A Handler collects what a [Group] declares. It belongs to the group's goroutine, and
// only until the group returns. So declare accessors in the group, and not inside its
// kernel or task. A later call changes no command. If it is made inside another group,
// or declares an accessor inside a command, the Wait of the handler's queue reports it.
type Handler port.Handler

func (h *Handler) open() *port.Command { return (*port.Handler)(h).Open() }

// Name names the command in errors and traces, in place of its kernel's name.
func (h *Handler) Name(name string) {
	if c := h.open(); c != nil {
		c.Name = name
	}
}

// Device returns the device that the command is for.
func (h *Handler) Device() device.Device {
	target := (*port.Handler)(h).Target()
	if target == nil {
		return device.Device{}
	}
	return device.Device(port.NewDevice(target.Device))
}

// Fail makes Submit refuse the command with err, unless err is nil. It lets a
// function that builds groups reject its own arguments.
func (h *Handler) Fail(err error) {
	if c := h.open(); c != nil && err != nil {
		c.Fail(err)
	}
}

// DependsOn makes the command wait for events of the same graph, and skips it if
// one of them fails. The events can be released as soon as Submit returns.
func (h *Handler) DependsOn(events ...*event.Event) {
	c := h.open()
	for _, e := range events {
		if s := (*port.Event)(e).Signal(); c != nil && s != nil {
			more := c.More()
			more.After = append(more.After, s)
		}
	}
}

// HostTask runs task on a goroutine of its own, on any queue, with its
// accessors' data brought to the host. The task may block, submit and wait. Its
// context ends if the graph is shut down, and a wait given that context fails
// rather than wait for the task itself. An error or a panic fails the command.
func (h *Handler) HostTask(task func(ctx context.Context) error) {
	if c := h.begin(port.OpHostTask, task == nil); c != nil {
		c.More().HostTask = task
	}
}

// begin sets the command's operation, or fails the command and returns nil.
func (h *Handler) begin(op port.Op, isNil bool) *port.Command {
	c := h.open()
	if c == nil || !c.Do(op) {
		return nil
	}
	if isNil {
		c.Fail(port.Invalidf("the function is nil"))
		return nil
	}
	return c
}

// Barrier returns a command that starts after all the queue's earlier commands, and before any later
// one. A failure before the barrier does not by itself skip the commands after it.
func Barrier() Group {
	return func(h *Handler) { h.begin(port.OpBarrier, false) }
}
