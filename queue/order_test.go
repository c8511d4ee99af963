package queue_test

import (
	"context"
	"sync"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/event"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

func TestOnlyConflictingAccessesAreOrdered(t *testing.T) {
	modes := map[string]func(*st.Ints, *queue.Handler){
		"read":       func(b *st.Ints, h *queue.Handler) { b.Read(h) },
		"write":      func(b *st.Ints, h *queue.Handler) { b.Write(h) },
		"read-write": func(b *st.Ints, h *queue.Handler) { b.ReadWrite(h) },
		"overwrite":  func(b *st.Ints, h *queue.Handler) { b.Overwrite(h) },
	}
	st.OnQueues(t, func(r *st.Rig) {
		var held []*event.Event
		var gates []*st.Gate
		for firstName, first := range modes {
			for secondName, second := range modes {
				x, other := r.Ints(1), r.Ints(1)
				gates = append(gates, r.Sibling().GateWith(func(h *queue.Handler) { first(x, h) }))
				e := r.Sibling().Event(func(h *queue.Handler) {
					buffer.Fill(other, 2)(h)
					second(x, h) // unused, and declared after the command
				})
				if firstName == "read" && secondName == "read" {
					r.Finishes(e)
				} else {
					held = append(held, e)
				}
			}
		}
		r.Do(buffer.Fill(r.Ints(0), 1))
		r.Held(held...)
		for _, gate := range gates {
			gate.Open()
		}
		r.Finishes(held...)
	})
}

func TestConflictsTakeEffectInSubmissionOrderAcrossDevices(t *testing.T) {
	devices := st.Devices(t)
	r := st.NewRig(t, device.Host())
	var rigs []*st.Rig
	for _, d := range devices {
		rigs = append(rigs, r.On(d), r.On(d, queue.InOrder()))
	}
	x, sum := r.Ints(1), r.Ints(0)
	gate := r.Gate(x)
	wantX, wantSum := int32(1), int32(0)
	for _, writer := range rigs {
		for i, reader := range rigs {
			writer.Submit(st.Update(x, 3, int32(i)))
			reader.Submit(st.Add(sum, x))
			wantX = wantX*3 + int32(i)
			wantSum += wantX
		}
	}
	gate.Open()
	r.Want(x, wantX)
	r.Want(sum, wantSum)
}

func TestWriterWaitsForEveryReader(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x := r.Ints(1)
		var readers []*st.Gate
		for range 40 {
			readers = append(readers, r.GateWith(func(h *queue.Handler) { x.Read(h) }))
		}
		writer := r.Event(buffer.Fill(x, 2))
		for _, reader := range readers[1:] {
			reader.Open()
			r.Finishes(reader.Event)
		}
		r.Held(writer)
		readers[0].Open()
		r.Want(x, 2)
	})
}

func TestAccessorsOfOneBufferMerge(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x := r.Ints(3, 4)
		reader := r.GateWith(func(h *queue.Handler) { x.Read(h) })
		e := r.Event(func(h *queue.Handler) {
			x.Read(h) // so the earlier contents are needed after all
			st.LaunchUpdate(h, 2, x.Overwrite(h), 2, 0)
			x.Read(h)
		})
		r.Held(e)
		reader.Open()
		r.Submit(st.Add(x, x))
		r.Want(x, 12, 16)
	})
}

func TestCommandWaitsForAllItsEvents(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		first, second := r.Gate(), r.Gate()
		onHost := r.On(device.Host()).Event(first.Before(buffer.Fill(r.Ints(0), 1)))
		onDevice := r.Sibling().Event(second.Before(buffer.Fill(r.Ints(0), 1)))
		e := r.Event(func(h *queue.Handler) {
			h.DependsOn(onHost, nil, onDevice, onHost)
			buffer.Fill(r.Ints(0), 1)(h)
		})
		first.Open()
		r.Finishes(onHost)
		onHost.Release()
		r.Held(e)
		second.Open()
		r.Finishes(e)
		st.Equal(r, "status of the dependency", onDevice.Status(), event.Complete)
	})
}

func TestOnlyAnInOrderQueueOrdersUnrelatedCommands(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		inOrder := r.Sibling(queue.InOrder())
		gate := inOrder.GateWith(st.Nothing)
		r.GateWith(st.Nothing)
		fill, task := inOrder.Event(buffer.Fill(r.Ints(0), 1)), inOrder.Event(st.Task(r.Rendezvous(1)))
		r.Finishes(r.Event(buffer.Fill(r.Ints(0), 1)))
		r.Sibling(queue.InOrder()).Do(buffer.Fill(r.Ints(0), 1))
		r.Held(fill, task)
		gate.Open()
		r.Finishes(task)
		st.Equal(r, "status of the one before", fill.Status(), event.Complete)
	})
}

func TestBarrierOrdersItsOwnQueueOnly(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		first, second := r.GateWith(st.Nothing), r.GateWith(st.Nothing)
		barrier := r.Event(queue.Barrier())
		meet := r.Rendezvous(2)
		r.Submit(st.Task(meet), st.Task(meet)) // still free to overlap each other
		fill := r.Event(buffer.Fill(r.Ints(0), 1))
		r.Sibling().Do(buffer.Fill(r.Ints(0), 1), queue.Barrier())
		second.Open()
		r.Finishes(second.Event)
		r.Held(barrier, fill)
		first.Open()
		r.OK(r.Wait())
	})
}

func TestEmptyCommandKeepsItsPlace(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		x, empty := r.Ints(7), r.Ints()
		gate := r.Gate()
		var successors []*event.Event
		for _, group := range []queue.Group{
			func(h *queue.Handler) { st.LaunchUpdate(h, 0, x.ReadWrite(h), 0, 0) },
			st.Update(empty, 0, 0), buffer.Copy(x, empty), buffer.Fill(x.Slice(1, 1), 0), st.Nothing,
		} {
			e := r.Sibling().Event(gate.Before(group))
			successors = append(successors, r.Sibling().Event(st.After(e, buffer.Fill(r.Ints(0), 1))))
		}
		r.Held(successors...)
		gate.Open()
		r.Finishes(successors...)
		r.Want(x, 7)
	})
}

func TestWaitCoversEarlierCommandsOfItsQueueOnly(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		r.Gate()
		gate := r.GateWith(st.Nothing)
		fill := r.Event(buffer.Fill(r.Ints(0), 1))
		r.Is(r.Queue.Wait(r.Briefly()), context.DeadlineExceeded)

		// The wait asks for Done once it has taken its place.
		waiting, waited := make(chan struct{}), make(chan error)
		go func() { waited <- r.Queue.Wait(spy{r.Ctx, sync.OnceFunc(func() { close(waiting) })}) }()
		r.Receives(waiting)
		later := r.Event(r.Gate().Before(st.Nothing))
		gate.Open()
		r.OK(<-waited)
		st.Equal(r, "status of the earlier command", fill.Status(), event.Complete)
		r.Held(later)
	})
}

// A spy is a context that tells when it is being watched.
type spy struct {
	context.Context
	watched func()
}

func (s spy) Done() <-chan struct{} {
	s.watched()
	return s.Context.Done()
}

func TestWorkOnAnotherQueueRunsThoughNobodyWaitsForIt(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		for _, observe := range []func(first *queue.Queue, e *event.Event){
			func(*queue.Queue, *event.Event) { r.OK(r.Wait()) },
			func(_ *queue.Queue, e *event.Event) {
				r.Eventually("it completes", func() bool { return e.Status() == event.Complete })
			},
			func(_ *queue.Queue, e *event.Event) {
				signal := make(chan struct{})
				r.Sibling().Submit(st.After(e, st.Task(func(context.Context) error { close(signal); return nil })))
				r.Receives(signal)
			},
			func(first *queue.Queue, e *event.Event) {
				r.OK(first.Close())
				r.Receives(e.Done())
			},
		} {
			first, x := r.Sibling(), r.Ints(0)
			first.Submit(buffer.Fill(x, 5))
			observe(first.Queue, r.Event(st.Update(x, 2, 0)))
			r.Want(x, 10)
		}
	})
}

func TestCommandsGoToTheDriverWithoutWaitingForThoseBefore(t *testing.T) {
	d, control := st.Strict(t)
	r := st.NewRig(t, d)
	x := r.Ints(0)
	r.Do(st.Update(x, 1, 1))
	control.Pause()
	defer control.Resume()
	for range 20 {
		r.Submit(st.Update(x, 1, 1))
	}
	r.Eventually("all are enqueued and have left the graph", func() bool {
		return control.Counts().Launches == 21 && r.Graph.Stats().Nodes == 0
	})
	st.Equal(t, "commands in flight", r.Graph.Stats().InFlight, 20)
	control.Resume()
	r.Want(x, 21)
}
