package workload

import (
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/kernel/kmath"
	"github.com/sluice/sluice/reduction"
)

//go:generate go run github.com/sluice/sluice/cmd/sluice gen

type cell = buffer.Buffer[int64]

//sluice:kernel name=inc
func increment(out kernel.InOut[int64]) { out[0]++ }

//sluice:kernel name=add
func addCell(out kernel.InOut[int64], in kernel.In[int64]) { out[0] += in[0] }

//sluice:kernel name=mix3
func mixCells(out kernel.Overwrite[int64], l, m, r kernel.In[int64], spin int64) {
	out[0] = mix(l[0], m[0], r[0], spin)
}

// placeCell only moves a cell to the queue's device.
//
//sluice:kernel name=place
func placeCell(c kernel.InOut[int64]) { c[0] += 0 }

// fetchArray moves in to the queue's device, and clears out there.
//
//sluice:kernel name=fetch
func fetchArray(out kernel.Overwrite[float32], in kernel.In[float32]) {
	out[0] = float32(min(len(in), 0))
}

// The kernels below are written as a user would write them, and keep their checks.

type vector = buffer.Buffer[float32]

// element returns element i of a large input. It is a whole number below 1024, so
// that results are exact whether or not a peer's compiler fuses operations.
func element(i int) float32 { return float32(uint32(i) * 2654435761 >> 22) }

//sluice:kernel name=setElements
func setElement(i kernel.Index, out kernel.Overwrite[float32]) { out[i] = element(i) }

//sluice:kernel name=addOne
func addOneTo(i kernel.Index, x kernel.InOut[float32]) { x[i]++ }

//sluice:kernel name=saxpy
func saxpyAt(i kernel.Index, a float32, x kernel.In[float32], y kernel.InOut[float32]) {
	y[i] += a * x[i]
}

// jacobiAt averages the neighbours of each point inside a grid's border.
//
//sluice:kernel name=jacobi
func jacobiAt(p kernel.Index2, pitch int, in kernel.In[float32], out kernel.Out[float32]) {
	i := (p.Y+1)*pitch + p.X + 1
	out[i] = 0.25 * (in[i-1] + in[i+1] + in[i-pitch] + in[i+pitch])
}

// rippleAt mixes each element of a ring with its neighbours. No two inputs give
// the same output, so a lost step is never forgotten.
//
//sluice:kernel name=ripple
func rippleAt(i kernel.Index, in kernel.In[uint32], out kernel.Overwrite[uint32]) {
	out[i] = in[(i-1)&(ringLen-1)] + 3*in[i] + in[(i+1)&(ringLen-1)] + 1
}

//sluice:kernel name=affine
func affineAt(i kernel.Index, a, b float32, in kernel.In[float32], out kernel.Overwrite[float32]) {
	out[i] = a*in[i] + b
}

//sluice:kernel name=magnitude
func magnitudeAt(i kernel.Index, in kernel.In[float32], out kernel.Overwrite[float32]) {
	out[i] = kmath.Abs(in[i])
}

//sluice:kernel name=clamp
func clampAt(i kernel.Index, lo, hi float32, in kernel.In[float32], out kernel.Overwrite[float32]) {
	out[i] = min(max(in[i], lo), hi)
}

//sluice:kernel name=square
func squareAt(i kernel.Index, in kernel.In[float32], out kernel.Overwrite[float32]) {
	out[i] = in[i] * in[i]
}

//sluice:kernel name=addUp
func addUpAt(i kernel.Index, in kernel.In[float32], sum *reduction.Var[float32, reduction.Plus]) {
	sum.Combine(in[i])
}

// scatteredAt gives each element one of 2^24 numbers from 0 up to 1, in no order.
//
//sluice:kernel name=setScattered
func scatteredAt(i kernel.Index, out kernel.Overwrite[float32]) {
	bits := uint32(i) * 2654435761
	bits = (bits ^ bits>>15) * 0x85ebca6b
	out[i] = float32((bits^bits>>13)>>8) / (1 << 24)
}

type below struct{ limit float32 }

func (b below) Keep(v float32) bool { return v < b.limit }
