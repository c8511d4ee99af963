// Package kernels is a user's, with one kernel of each kind.
package kernels

import (
	"math"
	"sync/atomic"

	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/reduction"
	"github.com/sluice/sluice/stream"
)

//sluice:kernel
func axpy[T float32 | int64](i kernel.Index, a T, x kernel.In[T], y kernel.InOut[T]) {
	y[i] += a * x[i]
}

//sluice:kernel
func tint(p kernel.Index2, by [2]uint8, in kernel.ImageIn[[4]uint8], out kernel.ImageOverwrite[float32]) {
	weights := [4]float32{1, 2, 4, 8}
	out.Set(p.X, p.Y, weights[p.X&3]*float32(math.Exp2(float64(float32(in.At(p.X, p.Y)[1]+by[1])))))
}

//sluice:kernel group=8
func reverse(g kernel.Group, x kernel.InOut[int32], groups kernel.InOut[int64]) {
	var shared [8]int32
	for i := range g.Items() {
		shared[i] = x[g.ID*g.Size+i]
	}
	for i := range g.Items() {
		x[g.ID*g.Size+i] = shared[7-i] / int32(g.Count-1)
	}
	atomic.AddInt64(&groups[0], 1)
}

//sluice:kernel
func report(out stream.Printer, x float64) { out.Println("x is", x) }

type larger struct{}

func (larger) Combine(a, b uint32) uint32 { return max(a, b) }

type total struct{}

func (total) Identity() int32 { return 0 }

func (total) Combine(a, b int32) int32 { return a + b }

//sluice:kernel unchecked
func survey(i kernel.Index, x kernel.In[float32],
	sum *reduction.Var[float32, reduction.Plus], bins *reduction.Array[int32, total], last *reduction.Var[uint32, larger],
) {
	for range 2 {
		sum.Combine(x[i] / 3)
	}
	bins.Combine(i%3, 1)
	last.Combine(uint32(i))
}

//sluice:kernel group=4,2
func census(g kernel.Group2, items *reduction.Var[float32, reduction.Plus]) {
	for it := range g.Items() {
		items.Combine(float32(it.X+g.ID.Y) / 3)
	}
}
