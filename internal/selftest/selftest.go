// Package selftest holds the tests with known answers that "sluice devices -check" runs.
package selftest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

// A Test tries one kind of work.
type Test struct {
	Name string
	body func(*graph.Graph, *queue.Queue) error
}

// Tests lists them all, with the simplest first.
var Tests = []Test{
	{"transfers", transfers}, {"views", views}, {"images", images}, {"kernels", kernels},
	{"phases", phases}, {"reductions", reductions}, {"teardown", teardown},
}

// Run runs the test in a graph of its own, and checks that closing the graph frees everything.
func (t Test) Run(d device.Device) error {
	g := graph.New()
	q, err := queue.New(g, d)
	if err == nil {
		err = t.body(g, q)
	}
	err = errors.Join(err, g.Close())
	if live := g.Stats().Live(); live != 0 {
		err = errors.Join(err, fmt.Errorf("%d objects outlived their graph", live))
	}
	return err
}

// n is a number of elements that fills several work-groups of any size, and part of another.
const n = 10_007

func table[T any](size int, element func(i int32) T) []T {
	values := make([]T, size)
	for i := range values {
		values[i] = element(int32(i))
	}
	return values
}

func count(size int) []int32 { return table(size, func(i int32) int32 { return i }) }

// expect submits commands, and compares a buffer with what they should leave in it.
func expect[T comparable](q *queue.Queue, b *buffer.Buffer[T], want []T, commands ...queue.Group) error {
	for _, command := range commands {
		if err := q.Submit(command); err != nil {
			return err
		}
	}
	got, err := b.Load(context.Background())
	if err != nil {
		return err
	}
	for i := range want {
		if got[i] != want[i] {
			return fmt.Errorf("element %d of %d is %v, want %v", i, len(want), got[i], want[i])
		}
	}
	return nil
}

func transfers(g *graph.Graph, q *queue.Queue) error {
	const large = 1<<22 + 3 // enough to go through pinned memory
	from, to := buffer.From(g, count(large)), buffer.New[int32](g, large)
	return expect(q, to, count(large), buffer.Copy(to, from))
}

func views(g *graph.Graph, q *queue.Queue) error {
	x, want := buffer.From(g, count(n)), count(n)
	for i := 3; i < 1000; i++ {
		want[i] = -1
	}
	copy(want[5001:5020], want[995:])
	for i := 7; i < 70; i++ {
		want[9000+i] = steps(want[9000+i])
	}
	return expect(q, x, want,
		buffer.Fill(x.Slice(3, 1000), -1),
		buffer.Copy(x.Slice(5001, 5020), x.Slice(995, 1014)),
		Collatz(63, x.Slice(9000, n).Slice(7, 70)))
}

func kernels(g *graph.Graph, q *queue.Queue) error {
	x := buffer.From(g, count(n))
	return expect(q, x, table(n, steps), Collatz(n, x))
}

func phases(g *graph.Graph, q *queue.Queue) error {
	const groups = 37
	x := buffer.From(g, count(groups*groupSize))
	return expect(q, x, table(x.Len(), func(i int32) int32 { return i ^ (groupSize - 1) }), Mirror(groups, x))
}

func reductions(g *graph.Graph, q *queue.Queue) error {
	ints, floats := buffer.From(g, count(n)), buffer.From(g, slices.Repeat([]float32{0.5}, n))
	sum, dot, largest := buffer.New[int32](g, 1), buffer.New[float32](g, 1), buffer.New[reduction.Indexed[int32]](g, 1)
	running := buffer.New[int32](g, n)
	return errors.Join(
		expect(q, sum, []int32{n * (n - 1) / 2}, reduction.Sum(ints, sum)),
		expect(q, dot, []float32{n / 4.0}, reduction.Dot(floats, floats, dot)),
		expect(q, largest, []reduction.Indexed[int32]{{Index: n - 1, Value: n - 1}}, reduction.ArgMax(ints, largest)),
		expect(q, running, table(n, func(i int32) int32 { return i * (i + 1) / 2 }), reduction.InclusiveScan[reduction.Plus](ints, running)))
}

// teardown closes the queue and a buffer while their commands may still be running.
func teardown(g *graph.Graph, q *queue.Queue) error {
	x, y := buffer.From(g, count(n)), buffer.New[int32](g, n)
	if err := errors.Join(q.Submit(Collatz(n, x)), q.Submit(buffer.Copy(y, x)), q.Close(), x.Close()); err != nil {
		return err
	}
	return expect(q, y, table(n, steps))
}
