package growth_test

import (
	"context"
	"errors"
	"io"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/stream"
)

// A program does n of something.
type program func(r *st.Rig, n int)

var programs = map[string]program{
	"write views, then read all":        backlog(writes(element), reads(whole)),
	"read all, then write views":        backlog(reads(whole), writes(element)),
	"read views, then write all":        backlog(reads(element), writes(whole)),
	"read all, then read views":         backlog(reads(whole), reads(element)),
	"write views, then read prefixes":   backlog(writes(element), reads(prefix)),
	"read prefixes, then write views":   backlog(reads(prefix), writes(element)),
	"write prefixes":                    backlog(writes(prefix)),
	"write suffixes":                    backlog(writes(suffix)),
	"write columns, then read rows":     backlog(writes(column), reads(row)),
	"write rows, then read columns":     backlog(writes(row), reads(column)),
	"write elements, then read columns": backlog(writes(element), reads(column)),
	"write tiles, then read all":        backlog(writes(tile), reads(whole)),
	"barriers":                          backlog(func(r *st.Rig, x *st.Ints, _, _ int) { r.Submit(reading(x), queue.Barrier()) }),
	"temporary buffers": backlog(func(r *st.Rig, x *st.Ints, _, _ int) {
		temporary := r.Ints(0)
		r.Submit(buffer.Copy(temporary, x.Slice(0, 1)))
		r.OK(temporary.Close())
	}),
	"a queue for each command": backlog(func(r *st.Rig, x *st.Ints, _, _ int) {
		own := r.Sibling()
		own.Submit(writing(x))
		r.OK(own.Queue.Close())
	}),

	"waits for a queue that time out": backlog(writes(whole), func(r *st.Rig, _ *st.Ints, _, _ int) {
		r.Is(r.Queue.Wait(ended), context.Canceled)
	}),
	"waits for the graph that time out": backlog(func(r *st.Rig, x *st.Ints, _, _ int) {
		r.Submit(writing(x))
		r.Is(r.Graph.Wait(ended), context.Canceled)
	}),
	"waits for events that time out": backlog(func(r *st.Rig, x *st.Ints, _, _ int) {
		r.Is(r.Event(writing(x)).Wait(ended), context.Canceled)
	}),
	"loads that time out": backlog(writes(whole), func(r *st.Rig, x *st.Ints, i, _ int) {
		_, err := x.Slice(i, i+1).Load(ended)
		r.Is(err, context.Canceled)
	}),
	"waits beside a backlog": backlog(writes(whole), func(r *st.Rig, _ *st.Ints, _, _ int) {
		r.Finishes(r.Event(st.Nothing))
	}),
	"waits with idle queues": func(r *st.Rig, n int) {
		for range n {
			r.Sibling().Submit(st.Nothing)
		}
		for range n {
			r.OK(r.Graph.Wait(r.Ctx))
			r.Graph.Stats()
		}
	},
	"tasks that wait for one event": func(r *st.Rig, n int) {
		gate, meet := r.Gate(), r.Rendezvous(n+1)
		for range n {
			r.Submit(st.Task(func(ctx context.Context) error { return errors.Join(meet(ctx), gate.Event.Wait(ctx)) }))
		}
		r.OK(meet(r.Ctx))
		r.Is(r.Queue.Wait(r.Briefly()), context.DeadlineExceeded)
		gate.Open()
		r.OK(r.Wait())
	},

	"waits for a queue that time out while its chain moves": movingChain(func(r *st.Rig, _ *event.Event) error {
		return r.Queue.Wait(ended)
	}),
	"waits for an event that time out while its chain moves": movingChain(func(_ *st.Rig, last *event.Event) error {
		return last.Wait(ended)
	}),
	"tasks that wait, with a backlog behind them": func(r *st.Rig, n int) {
		start, gate, meet := r.Gate(), r.Gate(), r.Rendezvous(n+1)
		for range n {
			r.Submit(start.Before(st.Task(func(ctx context.Context) error { return errors.Join(meet(ctx), gate.Event.Wait(ctx)) })))
		}
		r.Submit(queue.Barrier())
		for range n {
			r.Submit(st.Nothing)
		}
		start.Open()
		r.OK(meet(r.Ctx))
		r.Is(r.Queue.Wait(r.Briefly()), context.DeadlineExceeded)
		gate.Open()
		r.OK(r.Wait())
	},

	"views of views": func(r *st.Rig, n int) {
		rest := buffer.New[int32](r.Graph, n+1)
		for range n {
			r.OK(rest.Slice(0, 1).Close())
			rest = rest.Slice(1, rest.Len())
			r.Submit(reading(rest))
		}
	},
	"host accessors of views": func(r *st.Rig, n int) {
		x := buffer.New[int32](r.Graph, n)
		for i := range n {
			a, err := x.Slice(i, i+1).HostReadWrite(r.Ctx)
			r.OK(err)
			defer a.Release()
		}
		for range n {
			r.Submit(reading(x))
		}
	},
	"fills of views between loads": func(r *st.Rig, n int) {
		x := r.Ints(st.Count(2 * n)...)
		for i := range n {
			r.Submit(buffer.Fill(x.Slice(2*i, 2*i+1), 1))
		}
		for i := range n {
			r.Submit(buffer.Fill(x.Slice(2*i, 2*i+1), 2))
			a, err := x.Slice(0, n+i).HostRead(r.Ctx)
			r.OK(err)
			a.Release()
		}
	},
	"buffers over parts of one slice": func(r *st.Rig, n int) {
		data := make([]int32, n)
		for i := range n {
			r.Submit(writing(buffer.From(r.Graph, data[i:i+1])))
		}
	},
	"buffers over one slice": func(r *st.Rig, n int) {
		data := make([]int32, n)
		for range n {
			r.Submit(reading(buffer.From(r.Graph, data)))
		}
	},

	"failures in views, then reads of all": func(r *st.Rig, n int) {
		x := buffer.New[int32](r.Graph, 2*n)
		for i := range n {
			r.Submit(st.Spoil(x.Slice(2*i, 2*i+1)))
		}
		for range n {
			r.Submit(reading(x))
		}
		r.Is(r.Graph.Wait(r.Ctx), st.ErrBoom)
	},
	"skipped writes of views, then reads of all": func(r *st.Rig, n int) {
		x, spoiled := buffer.New[int32](r.Graph, 2*n), r.Ints(0)
		r.Submit(st.Spoil(spoiled))
		for i := range n {
			r.Submit(buffer.Copy(x.Slice(2*i, 2*i+1), spoiled))
		}
		r.Is(r.Graph.Wait(r.Ctx), st.ErrBoom)
		for range n {
			r.Submit(reading(x))
		}
	},
	"one failure on many queues": func(r *st.Rig, n int) {
		x := r.Ints(0)
		r.Submit(st.Spoil(x))
		for range n {
			r.Sibling().Submit(reading(x))
		}
		r.Is(r.Graph.Wait(r.Ctx), st.ErrBoom)
	},
	"user events that a close fails": func(r *st.Rig, n int) {
		x := r.Ints(0)
		for range n {
			e, _ := r.Graph.NewUserEvent()
			r.Submit(st.After(e, writing(x)))
			e.Release()
		}
		r.Is(r.Graph.Close(), graph.ErrClosed)
	},

	"a command with many buffers": wide(func(r *st.Rig, h *queue.Handler, _ *st.Ints, _ int) { r.Ints(0).ReadWrite(h) }),
	"a command with many views":   wide(func(_ *st.Rig, h *queue.Handler, x *st.Ints, i int) { x.Slice(i, i+1).ReadWrite(h) }),
	"a command with many streams": wide(func(_ *st.Rig, h *queue.Handler, _ *st.Ints, _ int) {
		stream.New(io.Discard, stream.Capacity(1024)).Open(h)
	}),
	"a command with many events": func(r *st.Rig, n int) {
		gate, events := r.Gate(), make([]*event.Event, n)
		for i := range events {
			events[i] = r.Event(gate.Before(st.Nothing))
		}
		r.Submit(func(h *queue.Handler) { h.DependsOn(events...) })
	},

	"a recording of views": func(r *st.Rig, n int) {
		x := buffer.New[int32](r.Graph, n)
		recording := r.Record(func(r *st.Rig) {
			for i := range n {
				r.Submit(writing(x.Slice(i, i+1)))
			}
			for range n {
				r.Submit(reading(x))
			}
		})
		r.Do(recording.Replay(), recording.Replay())
	},
	"a replay with many options": func(r *st.Rig, n int) {
		var options []queue.ReplayOption
		recording := r.Record(func(recorder *st.Rig) {
			for range n {
				x := r.Ints(0)
				step := recorder.Event(buffer.Fill(x, 1))
				options = append(options, queue.Replace(step, buffer.Fill(x, 2)), buffer.Rebind(x, r.Ints(0)))
			}
		})
		r.Do(recording.Replay(options...))
	},
	"many recordings": backlog(func(r *st.Rig, x *st.Ints, _, _ int) {
		r.Submit(r.Record(func(r *st.Rig) { r.Submit(writing(x)) }).Replay())
	}),
}

var ended = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// A step is the ith of n things to do with a buffer of n × n elements.
type step func(r *st.Rig, x *st.Ints, i, n int)

// backlog takes each step n times, while a task holds the buffer.
func backlog(steps ...step) program {
	return func(r *st.Rig, n int) {
		x := buffer.New[int32](r.Graph, n*n)
		gate := r.Gate(x)
		for _, step := range steps {
			for i := range n {
				step(r, x, i, n)
			}
		}
		gate.Open()
		r.OK(r.Graph.Wait(r.Ctx))
	}
}

// wide submits two commands that each declare n things.
func wide(declare func(r *st.Rig, h *queue.Handler, x *st.Ints, i int)) program {
	return func(r *st.Rig, n int) {
		x := buffer.New[int32](r.Graph, n)
		group := func(h *queue.Handler) {
			for i := range n {
				declare(r, h, x, i)
			}
			st.LaunchUpdate(h, 1, r.Ints(0).ReadWrite(h), 1, 1)
		}
		r.Do(group, group)
	}
}

// A part is a buffer, or a view or a window of one.
type part interface {
	Read(*queue.Handler) buffer.Reader[int32]
	Write(*queue.Handler) buffer.Writer[int32]
}

func reading(p part) queue.Group { return func(h *queue.Handler) { p.Read(h) } }
func writing(p part) queue.Group { return func(h *queue.Handler) { p.Write(h) } }

// A cut returns the ith of n parts of a buffer of n × n elements.
type cut func(x *st.Ints, i, n int) part

func reads(c cut) step {
	return func(r *st.Rig, x *st.Ints, i, n int) { r.Submit(reading(c(x, i, n))) }
}

func writes(c cut) step {
	return func(r *st.Rig, x *st.Ints, i, n int) { r.Submit(writing(c(x, i, n))) }
}

func whole(x *st.Ints, _, _ int) part   { return x }
func element(x *st.Ints, i, _ int) part { return x.Slice(i, i+1) }
func prefix(x *st.Ints, i, _ int) part  { return x.Slice(0, i+1) }
func suffix(x *st.Ints, i, n int) part  { return x.Slice(i, n) }
func row(x *st.Ints, i, n int) part     { return x.Slice(i*n, (i+1)*n) }

func column(x *st.Ints, i, n int) part {
	return x.Window(buffer.Box{X: i, Width: 1, Height: n, RowPitch: n})
}

func tile(x *st.Ints, i, n int) part {
	const across = 50
	side := n / across
	return x.Window(buffer.Box{X: i % across * side, Y: i / across * side, Width: side, Height: side, RowPitch: n})
}

// movingChain makes a chain of n tasks. It then waits once for each that completes, first while
// the chain keeps its length, and then while it shrinks.
func movingChain(wait func(r *st.Rig, last *event.Event) error) program {
	return func(r *st.Rig, n int) {
		x, began, step := r.Ints(0), make(chan struct{}), make(chan struct{})
		var last *event.Event
		for i := range 3 * n {
			if i < 2*n {
				last = r.Event(func(h *queue.Handler) {
					x.ReadWrite(h)
					h.HostTask(func(context.Context) error { began <- struct{}{}; <-step; return nil })
				})
			}
			if i >= n {
				<-began
				r.Is(wait(r, last), context.Canceled)
				step <- struct{}{}
			}
		}
		r.OK(r.Wait())
	}
}
