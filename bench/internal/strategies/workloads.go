package strategies

import (
	"bytes"
	"context"
	"errors"

	"github.com/sluice/sluice/buffer"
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
	return func() error { return q.Submit(Count(total)) }, done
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
	submit := func() error { return q.Submit(Announce(total, out)) }
	return submit, func(context.Context) (int, error) { return int(lines), nil }
}

// buffers' tasks are the last users of a buffer that was made for them.
func buffers(q *queue.Queue) (func() error, counter) {
	total, done := newTotal(q)
	return func() error {
		temporary := buffer.New[float32](q.Graph(), bufferLen)
		return errors.Join(q.Submit(Relay(total, temporary)), temporary.Close())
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
