package half_test

import (
	"context"
	"fmt"
	"log"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/kernel/half"
	"github.com/sluice/sluice/queue"
)

//go:generate go run github.com/sluice/sluice/cmd/sluice gen

//sluice:kernel
func scale(i kernel.Index, a float32, x kernel.InOut[half.Float16]) {
	x[i] = half.ToFloat16(a * x[i].Float32())
}

// The buffer holds 16 bits for each number, and the kernel computes in float32.
func Example() {
	g := graph.New()
	q, err := queue.New(g, device.Fastest())
	if err != nil {
		log.Fatal(err)
	}
	x := buffer.From(g, []half.Float16{half.ToFloat16(0.5), half.ToFloat16(0.01), half.ToFloat16(7000)})
	if err := q.Submit(Scale(x.Len(), 10, x)); err != nil {
		log.Fatal(err)
	}
	scaled, err := x.Load(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for _, h := range scaled {
		fmt.Println(h.Float32())
	}
	if err := g.Close(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 5
	// 0.10003662
	// +Inf
}

// A BFloat16 has more range than a Float16, and less precision.
func ExampleToBFloat16() {
	for _, f := range []float32{1.001, 1e5} {
		fmt.Println(half.ToBFloat16(f).Float32(), half.ToFloat16(f).Float32())
	}
	// Output:
	// 1 1.0009766
	// 99840 +Inf
}
