package remotetest

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

type spinArgs struct {
	turns int64
	x     buffer.Writer[uint32]
}

var spinKernel = kernel.Define(kernel.Spec[spinArgs]{Name: "spin", OpenCL: `
kernel void spin(long turns, global uint *x) {
	uint v = x[0];
	for (long i = 0; i < turns; i++) v = (v ^ (v >> 7)) * 5 + 1;
	x[0] = v;
}`})

func spin(turns int64, x *buffer.Buffer[uint32]) queue.Group {
	return func(h *queue.Handler) { spinKernel.Launch(h, queue.Range1(1), spinArgs{turns, x.ReadWrite(h)}) }
}

// working returns a queue on a server's device, and a buffer whose only
// current copy is there.
func working(t *testing.T, g *graph.Graph, server int) (*queue.Queue, *buffer.Buffer[uint32]) {
	devices, err := device.OpenCL()
	check(t, err)
	q, err := queue.New(g, devices[server])
	check(t, err)
	x := buffer.New[uint32](g, 1)
	check(t, errors.Join(q.Submit(spin(1, x)), q.Wait(t.Context())))
	return q, x
}

// kill ends a server, and lets its clients see that their connections have closed.
func kill(t *testing.T, server *os.Process) {
	check(t, server.Kill())
	_, err := server.Wait()
	check(t, err)
	time.Sleep(500 * time.Millisecond)
}

// within calls wait with a context of one second, which it must honour.
func within(t *testing.T, what string, wait func(context.Context) error) error {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- wait(ctx) }()
	select {
	case err := <-done:
		t.Logf("%s: %v", what, err)
		return err
	case <-time.After(30 * time.Second):
		t.Fatalf("%s does not honour its context", what)
		return nil
	}
}

func loading(x *buffer.Buffer[uint32]) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := x.Load(ctx)
		return err
	}
}

func TestWaitsHonourTheirContextsWhenAServerDiesInAKernel(t *testing.T) {
	isolated(t, 1, nil, func(servers []*os.Process) {
		g := graph.New()
		q, x := working(t, g, 0)
		e, err := q.SubmitEvent(spin(1<<50, x))
		check(t, err)
		eventually(t, "the kernel is with the driver", func() bool { return e.Status() == event.Running })
		time.Sleep(200 * time.Millisecond)
		kill(t, servers[0])

		for what, wait := range map[string]func(context.Context) error{
			"the event": e.Wait, "the queue": q.Wait, "the graph": g.Wait, "reading": loading(x),
		} {
			// PoCL 6.0 never completes the kernel. A later version may fail it.
			if err := within(t, what, wait); !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, device.ErrLost) {
				t.Errorf("%s gave %v", what, err)
			}
		}
		e.Release()

		host, err := queue.New(g, device.Host())
		check(t, err)
		y := buffer.New[uint32](g, 1)
		check(t, errors.Join(host.Submit(buffer.Fill(y, 7)), within(t, "the host", loading(y))))
		if within(t, "Shutdown", g.Shutdown) == nil {
			t.Error("Shutdown says nothing of the kernel")
		}
	})
}

func TestAServerThatDiesWhileIdleIsALostDevice(t *testing.T) {
	isolated(t, 1, nil, func(servers []*os.Process) {
		g := graph.New()
		q, x := working(t, g, 0)
		kill(t, servers[0])
		if err := errors.Join(q.Submit(spin(1, x)), within(t, "the queue", q.Wait)); !errors.Is(err, device.ErrLost) {
			t.Errorf("a new command gave %v", err)
		}
		if err := within(t, "reading", loading(x)); !errors.Is(err, device.ErrLost) {
			t.Errorf("reading what only the server had gave %v", err)
		}
		_ = within(t, "Shutdown", g.Shutdown) // whether releasing works is up to the driver
		t.Logf("%d things are alive", g.Stats().Live())
	})
}

func TestWaitsForAServerHonourTheirContextsWhenAnotherDies(t *testing.T) {
	isolated(t, 2, nil, func(servers []*os.Process) {
		g := graph.New()
		working(t, g, 0)
		q, x := working(t, g, 1)
		kill(t, servers[0])
		_ = q.Submit(spin(1, x)) // whether the other server is still of use is up to the driver
		_ = within(t, "the queue", q.Wait)
		_ = within(t, "reading", loading(x))
		_ = within(t, "Shutdown", g.Shutdown)
	})
}
