package strategies

import (
	"bytes"
	"context"
	"errors"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
	"github.com/sluice/sluice/stream"
)

const (
	reductionLen   = 40 << 10 // long enough to be summed in parts, through scratch, on the host too
	streamCapacity = 1 << 10
	bufferLen      = 256
)

// A workload is a kind of task. Each task adds one to the same total, so they
// form a chain, and differ only in what they own.
type workload struct {
	name string
	// start returns a function that submits one task, and one that says how many
	// have had their effect. The graph closes the buffers.
	start func(q *queue.Queue) (submit func() error, done counter)
}

type counter func(context.Context) (int, error)

var workloads = []workload{
	{"chain", chain}, {"reductions", reductions}, {"streams", streams}, {"buffers", buffers},
}

// chain's tasks own nothing.
func chain(q *queue.Queue) (func() error, counter) {
	total, done := newTotal(q)
	return func() error {
		return q.Submit(func(h *queue.Handler) { count.Launch(h, queue.Range1(1), countArgs{total.ReadWrite(h)}) })
	}, done
}

// reductions' tasks own scratch.
func reductions(q *queue.Queue) (func() error, counter) {
	total, done := newTotal(q)
	data := make([]float32, reductionLen)
	data[0], data[reductionLen-1] = 0.5, 0.5
	x := buffer.From(q.Graph(), data)
	return func() error { return q.Submit(reduction.Sum(x, total, reduction.Accumulate())) }, done
}

// streams' tasks own the memory that they print to. Their effect is a line.
func streams(q *queue.Queue) (func() error, counter) {
	total, _ := newTotal(q)
	var lines lineCounter
	out := stream.New(&lines, stream.Capacity(streamCapacity))
	submit := func() error {
		return q.Submit(func(h *queue.Handler) {
			announce.Launch(h, queue.Range1(1), announceArgs{total.ReadWrite(h), out.Open(h)})
		})
	}
	return submit, func(context.Context) (int, error) { return int(lines), nil }
}

// buffers' tasks are the last users of a buffer that was made for them.
func buffers(q *queue.Queue) (func() error, counter) {
	total, done := newTotal(q)
	return func() error {
		temporary := buffer.New[float32](q.Graph(), bufferLen)
		err := q.Submit(func(h *queue.Handler) {
			relay.Launch(h, queue.Range1(1), relayArgs{total.ReadWrite(h), temporary.Overwrite(h), bufferLen})
		})
		return errors.Join(err, temporary.Close())
	}, done
}

func newTotal(q *queue.Queue) (*buffer.Buffer[float32], counter) {
	total := buffer.New[float32](q.Graph(), 1)
	return total, func(ctx context.Context) (int, error) {
		got, err := total.Load(ctx)
		if err != nil {
			return 0, err
		}
		return int(got[0]), nil
	}
}

type lineCounter int

func (n *lineCounter) Write(text []byte) (int, error) {
	*n += lineCounter(bytes.Count(text, []byte{'\n'}))
	return len(text), nil
}

const source = `
kernel void count(global float *total) { *total += 1; }

kernel void announce(global float *total, sluice_stream out) {
  sluice_statement s;
  sluice_begin(&s);
  sluice_text(&s, "task ");
  sluice_long(&s, *total += 1);
  sluice_newline(&s);
  sluice_print(out, &s);
}

kernel void relay(global float *total, global float *temporary, long n) {
  for (long i = 0; i < n; i++) temporary[i] = 1;
  *total += temporary[n - 1];
}
`

type (
	countArgs    struct{ total buffer.Writer[float32] }
	announceArgs struct {
		total buffer.Writer[float32]
		out   stream.Printer
	}
	relayArgs struct {
		total, temporary buffer.Writer[float32]
		n                int
	}
)

var (
	count = kernel.Define(kernel.Spec[countArgs]{
		Name: "count", OpenCL: source,
		Host: func(a *countArgs, _ queue.Chunk) { a.total.Slice()[0]++ },
	})
	announce = kernel.Define(kernel.Spec[announceArgs]{
		Name: "announce", OpenCL: source,
		Host: func(a *announceArgs, _ queue.Chunk) {
			total := a.total.Slice()
			total[0]++
			a.out.Println("task", int(total[0]))
		},
	})
	relay = kernel.Define(kernel.Spec[relayArgs]{
		Name: "relay", OpenCL: source,
		Host: func(a *relayArgs, _ queue.Chunk) {
			temporary := a.temporary.Slice()
			for i := range temporary {
				temporary[i] = 1
			}
			a.total.Slice()[0] += temporary[a.n-1]
		},
	})
)
