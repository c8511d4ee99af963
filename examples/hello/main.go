// Hello is the shortest whole program: a Go kernel and a reduction, on the fastest device.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

//go:generate go tool sluice gen

//sluice:kernel
func saxpy(i kernel.Index, a float32, x kernel.In[float32], y kernel.InOut[float32]) {
	y[i] += a * x[i]
}

func main() {
	g := graph.New()
	if err := errors.Join(run(g), g.Close()); err != nil { // Close frees everything
		log.Fatal(err)
	}
}

func run(g *graph.Graph) error {
	q, err := queue.New(g, device.Fastest()) // a GPU if there is one, or else all cores
	if err != nil {
		return err
	}
	x, y := buffer.From(g, []float32{1, 2, 3}), buffer.From(g, []float32{4, 5, 6})
	dot := buffer.New[float32](g, 1)
	if err := errors.Join(q.Submit(Saxpy(3, 2, x, y)), q.Submit(reduction.Dot(x, y, dot))); err != nil {
		return err
	}
	result, err := dot.Load(context.Background()) // waits for both, in the right order
	fmt.Println(result)                           // [60]
	return err
}
