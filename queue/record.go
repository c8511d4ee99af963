package queue

import (
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/internal/port"
)

// A Recording is a fixed graph of commands that can be replayed as one. It keeps
// its buffers alive, even if they are closed, until it is closed itself. It is
// safe for concurrent use.
type Recording struct {
	port     port.Recording
	recorder port.Queue
}

// Record calls record with a queue like q that runs nothing, and returns the
// commands submitted to it. Their groups are called once, now, and their
// dependencies worked out once. What record submits to q itself runs as usual,
// and is not recorded.
//
// The events of that queue name recorded commands, for [Handler.DependsOn]
// within the recording and for [Replace], and need no release. It is an error to
// wait for them or for that queue, and to depend on an event from outside.
//
// Unless q has the option [NoFusion], consecutive generated kernels over one range
// become one kernel if each item needs only the same item of those before. Results
// and failures stay the same. A buffer that only carries values within such a
// kernel takes no memory once it is closed, so close it before the first replay.
//
// On a CUDA device, consecutive kernels are also launched together as one CUDA graph. NoFusion turns
// that off too.
func (q *Queue) Record(record func(*Queue) error) (*Recording, error) {
	if q.missing() {
		return nil, errNoQueue
	}
	if record == nil {
		return nil, port.Invalidf("the function to record is nil")
	}
	recorder, recording, err := q.port.Record()
	if err != nil {
		return nil, err
	}
	kept := false
	defer func() {
		if !kept {
			recording.Close()
		}
	}()
	if err := record(&Queue{port: recorder, graph: q.graph, device: q.device}); err != nil {
		return nil, err
	}
	if err := recording.Finish(); err != nil {
		return nil, err
	}
	kept = true
	return &Recording{port: recording, recorder: recorder}, nil
}

// Replay returns a command that runs the recording on the device it was recorded
// for. It can go to any queue of the graph. It starts when all earlier commands
// that conflict with any part of it are complete, and after any earlier replay
// of the same recording. Options apply to this one replay.
func (r *Recording) Replay(options ...ReplayOption) Group {
	return func(h *Handler) { r.replay(h, options) }
}

func (r *Recording) replay(h *Handler, options []ReplayOption) {
	c := h.begin(port.OpReplay, false)
	if c == nil {
		return
	}
	if r == nil || r.port == nil {
		c.Fail(port.Invalidf("the recording was not made by Queue.Record"))
		return
	}
	c.More().Replay = port.Replay{Recording: r.port, Recorder: r.recorder}
	for _, o := range options {
		port.ReplayOption(o).Apply(c)
	}
}

// Close lets go of the recording once its replays are complete, and does not
// wait for them. It is safe to repeat, and returns nil.
func (r *Recording) Close() error {
	if r != nil && r.port != nil {
		r.port.Close()
	}
	return nil
}

// A ReplayOption changes one replay. See [Replace] and buffer.Rebind.
type ReplayOption port.ReplayOption

// Replace runs a group in the place of the recorded command whose event is step.
// That is how a replay gets new scalar values, ranges or views. The group must declare as many
// accessors as the recorded one, in the same order and modes, and no events. Over a shorter range it
// must still write all that it declares as overwritten. The replay's rebindings apply to it too.
//
// An accessor may name the recorded buffer even if that is closed, or else any that is open. In the second
// case the replay fuses no kernels, and is refused if the command would then conflict with one
// that the recording does not order it with.
func Replace(step *event.Event, with Group) ReplayOption {
	return ReplayOption(port.NewReplayOption(func(c *port.Command) {
		replacement, err := describe(c.Replay.Recorder, with)
		if err != nil {
			c.Fail(err)
			return
		}
		c.Replay.Replaces = append(c.Replay.Replaces, port.Replace{Step: (*port.Event)(step).Signal(), With: replacement})
	}))
}
