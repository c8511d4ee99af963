package sluicetest

import (
	"context"
	"sync"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/stream"
)

// The kernels share one program, and always run in work-groups of one, so that a
// driver compiles each of them once.
const program = `
kernel void update(global int *x, int times, int plus) {
  size_t i = get_global_id(0);
  x[i] = as_int((uint)x[i] * (uint)times + (uint)plus);
}

kernel void add(global int *sum, global const int *x) {
  size_t i = get_global_id(0);
  sum[i] += x[i];
}

kernel void say(sluice_stream out, global const int *x) {
  sluice_statement s;
  sluice_begin(&s);
  sluice_long(&s, x[0]);
  sluice_newline(&s);
  sluice_print(out, &s);
}`

type (
	updateArgs struct {
		X           buffer.Writer[int32]
		Times, Plus int32
	}
	addArgs struct {
		Sum buffer.Writer[int32]
		X   buffer.Reader[int32]
	}
	sayArgs struct {
		Out stream.Printer
		X   buffer.Reader[int32]
	}
)

var (
	update = kernel.Define(kernel.Spec[updateArgs]{Name: "update", OpenCL: program, Host: func(a *updateArgs, c queue.Chunk) {
		for x, i := a.X.Slice(), c.Lo; i < c.Hi; i++ {
			x[i] = x[i]*a.Times + a.Plus
		}
	}})
	add = kernel.Define(kernel.Spec[addArgs]{Name: "add", OpenCL: program, Host: func(a *addArgs, c queue.Chunk) {
		for sum, x, i := a.Sum.Slice(), a.X.Slice(), c.Lo; i < c.Hi; i++ {
			sum[i] += x[i]
		}
	}})
	say = kernel.Define(kernel.Spec[sayArgs]{Name: "say", OpenCL: program, Host: func(a *sayArgs, _ queue.Chunk) {
		a.Out.Println(a.X.Slice()[0])
	}})
)

// Items returns a range of n work-groups of one.
func Items(n int) queue.Range { return queue.Range1(n).InGroups(1) }

// Update is a kernel that multiplies each element of x and then adds to it.
func Update(x *Ints, times, plus int32) queue.Group {
	return func(h *queue.Handler) { LaunchUpdate(h, x.Len(), x.ReadWrite(h), times, plus) }
}

// LaunchUpdate launches [Update] over the first n elements of any accessor.
func LaunchUpdate(h *queue.Handler, n int, x buffer.Writer[int32], times, plus int32) {
	if OnCUDA(h) {
		updateInGoKernel.Launch(h, queue.Range1(n), updateInGoArgs{x, times, plus})
		return
	}
	update.Launch(h, Items(n), updateArgs{x, times, plus})
}

// Add is a kernel that adds each element of x to the same one of sum.
func Add(sum, x *Ints) queue.Group {
	return func(h *queue.Handler) {
		if OnCUDA(h) {
			AddInGo(x.Len(), sum, x)(h)
			return
		}
		add.Launch(h, Items(x.Len()), addArgs{sum.ReadWrite(h), x.Read(h)})
	}
}

// Say is a kernel that prints the first element of x, on a line.
func Say(s *stream.Stream, x *Ints) queue.Group {
	return Either(SayInGo(1, s, x), func(h *queue.Handler) { say.Launch(h, Items(1), sayArgs{s.Open(h), x.Read(h)}) })
}

// Either returns a group that is the first on a CUDA device, and otherwise the second.
func Either(generated, written queue.Group) queue.Group {
	return func(h *queue.Handler) {
		if OnCUDA(h) {
			generated(h)
		} else {
			written(h)
		}
	}
}

// Task is a host task with no accessors.
func Task(task func(context.Context) error) queue.Group {
	return func(h *queue.Handler) { h.HostTask(task) }
}

// Spoil is a host task, named "spoil", that fails with [ErrBoom] while it may be
// writing the buffers.
func Spoil(buffers ...*Ints) queue.Group {
	return func(h *queue.Handler) {
		h.Name("spoil")
		for _, b := range buffers {
			b.Write(h)
		}
		h.HostTask(func(context.Context) error { return ErrBoom })
	}
}

// Nothing is a command that only takes its place in the graph.
func Nothing(*queue.Handler) {}

// After returns group with a dependency on e.
func After(e *event.Event, group queue.Group) queue.Group {
	return func(h *queue.Handler) {
		h.DependsOn(e)
		group(h)
	}
}

// Named returns group with a name.
func Named(name string, group queue.Group) queue.Group {
	return func(h *queue.Handler) {
		h.Name(name)
		group(h)
	}
}

// Text collects what is written to it. It is safe for concurrent use.
type Text struct {
	mu   sync.Mutex
	text []byte
}

func (t *Text) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	return len(p), nil
}

func (t *Text) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}
