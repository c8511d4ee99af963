package kernel_test

import (
	"context"
	"fmt"
	"log"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

// The constructor Saxpy comes from running "sluice gen" on this function:
//
//	//sluice:kernel
//	func saxpy(i kernel.Index, a float32, x kernel.In[float32], y kernel.InOut[float32]) {
//		y[i] += a * x[i]
//	}
func Example() {
	g := graph.New()
	q, err := queue.New(g, device.Best())
	if err != nil {
		log.Fatal(err)
	}
	x, y := buffer.From(g, []float32{1, 2, 3}), buffer.From(g, []float32{10, 20, 30})
	err = q.Submit(Saxpy(3, 2, x, y))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(y.Load(context.Background()))
	if err := g.Close(); err != nil {
		log.Fatal(err)
	}
	// Output: [12 24 36] <nil>
}

// A closure needs no generator, and runs only on the host.
func Example_closure() {
	g := graph.New()
	q, err := queue.New(g, device.Host())
	if err != nil {
		log.Fatal(err)
	}
	squares := buffer.New[int](g, 4)
	err = q.Submit(func(h *queue.Handler) {
		out := squares.Overwrite(h)
		h.ParallelFor(queue.Range1(out.Len()), func(c queue.Chunk) {
			s := out.Slice()
			for i := c.Lo; i < c.Hi; i++ {
				s[i] = i * i
			}
		})
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(squares.Load(context.Background()))
	if err := g.Close(); err != nil {
		log.Fatal(err)
	}
	// Output: [0 1 4 9] <nil>
}

type scaleArgs struct {
	by float32
	x  buffer.Writer[float32]
}

var scale = kernel.Define(kernel.Spec[scaleArgs]{
	Name:   "scale",
	OpenCL: `kernel void scale(float by, global float *x) { x[get_global_id(0)] *= by; }`,
	Host: func(a *scaleArgs, c queue.Chunk) {
		x := a.x.Slice()[c.Lo:c.Hi]
		for i := range x {
			x[i] *= a.by
		}
	},
})

func ExampleDefine() {
	g := graph.New()
	q, err := queue.New(g, device.Host()) // or an OpenCL device
	if err != nil {
		log.Fatal(err)
	}
	x := buffer.From(g, []float32{1, 2, 3})
	err = q.Submit(func(h *queue.Handler) {
		scale.Launch(h, queue.Range1(x.Len()), scaleArgs{by: 2, x: x.ReadWrite(h)})
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(x.Load(context.Background()))
	if err := g.Close(); err != nil {
		log.Fatal(err)
	}
	// Output: [2 4 6] <nil>
}
