package krand_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/kernel/krand"
	"github.com/sluice/sluice/queue"
)

//go:generate go run github.com/sluice/sluice/cmd/sluice gen

// walk sets each element to the end of a random walk.
//
//sluice:kernel
func walk(i kernel.Index, seed uint64, steps int, ends kernel.Overwrite[float32]) {
	r := krand.New(seed, uint64(i))
	var x float32
	for range steps {
		x += r.NormFloat32()
	}
	ends[i] = x
}

// Each item has its own stream, so every device prints these numbers.
func Example() {
	g := graph.New()
	q, err := queue.New(g, device.Fastest())
	if err != nil {
		log.Fatal(err)
	}
	ends := buffer.New[float32](g, 4)
	if err := q.Submit(Walk(ends.Len(), 42, 100, ends)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(ends.Load(context.Background()))
	if err := g.Close(); err != nil {
		log.Fatal(err)
	}
	// Output: [-7.165683 -8.039273 -4.179015 -1.0885249] <nil>
}

// Outside a kernel, package math/rand/v2 can draw its other distributions from a stream.
func ExampleRand_source() {
	source := krand.New(42, 0)
	fmt.Println(rand.New(&source).Perm(5))
	// Output: [3 4 0 1 2]
}
