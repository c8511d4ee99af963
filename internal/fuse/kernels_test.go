package fuse_test

import (
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/kernel/kmath"
	"github.com/sluice/sluice/reduction"
)

//go:generate go run github.com/sluice/sluice/cmd/sluice gen

//sluice:kernel
func affine(i kernel.Index, a, b float32, x kernel.In[float32], y kernel.Overwrite[float32]) {
	y[i] = a*x[i] + b
}

//sluice:kernel
func scale(i kernel.Index, a float32, x kernel.InOut[float32]) { x[i] *= a }

//sluice:kernel
func add(i kernel.Index, x, y kernel.In[float32], z kernel.Out[float32]) { z[i] = x[i] + y[i] }

//sluice:kernel
func wave(i kernel.Index, x kernel.In[float32], y kernel.Out[float32]) {
	if x[i] > 0 {
		y[i] = kmath.Sin(x[i])
		return
	}
	y[i] = float32(i) / float32(len(y))
}

//sluice:kernel
func keepPositive(i kernel.Index, x kernel.In[float32], y kernel.Out[float32]) {
	if x[i] > 0 {
		y[i] = x[i]
	}
}

//sluice:kernel
func smooth(i kernel.Index, rounds int, x kernel.InOut[float32]) {
	var last [4]float32
	for k := range rounds {
		last[k&3] += x[i]
		x[i] = (last[0] + last[1] - last[2]) / 4
	}
}

//sluice:kernel
func slope(i kernel.Index, x kernel.In[float32], y kernel.Overwrite[float32]) {
	y[i] = x[min(i+1, len(x)-1)] - x[i]
}

//sluice:kernel
func offset(i kernel.Index, by kernel.In[float32], x kernel.InOut[float32]) { x[i] += by[0] / 1024 }

//sluice:kernel
func gather(i kernel.Index, at kernel.In[int32], x kernel.In[float32], y kernel.Overwrite[float32]) {
	y[i] = x[at[i]]
}

//sluice:kernel
func total(i kernel.Index, x kernel.In[float32], sum *reduction.Var[float32, reduction.Plus]) {
	sum.Combine(x[i])
}

//sluice:kernel
func halve(i kernel.Index, x kernel.InOut[float32], sums *reduction.Array[float32, reduction.Plus], most *reduction.Var[float32, reduction.Maximum]) {
	x[i] /= 2
	sums.Combine(min(i&3, sums.Len()-1), x[i])
	most.Combine(x[i])
}

//sluice:kernel
func moments(i kernel.Index, x kernel.InOut[float32], squares *reduction.Var[float32, reduction.Plus], most *reduction.Var[float32, reduction.Maximum]) {
	x[i] -= 0.25
	squares.Combine(x[i] * x[i])
	most.Combine(x[i])
}

//sluice:kernel
func shade(p kernel.Index2, width int, x kernel.In[float32], m kernel.ImageOverwrite[float32]) {
	m.Set(p.X, p.Y, x[p.Y*width+p.X]+float32(p.Y))
}

//sluice:kernel
func unshade(p kernel.Index2, width int, m kernel.ImageIn[float32], x kernel.Out[float32]) {
	x[p.Y*width+p.X] = m.At(p.X, p.Y)*float32(m.Width) - float32(m.Height)
}

type particle struct {
	place, speed float32
	hits         int16
}

//sluice:kernel
func launch(i kernel.Index, x kernel.In[float32], p kernel.Out[particle]) {
	p[i] = particle{x[i], 1, int16(i)}
}

//sluice:kernel
func move(i kernel.Index, p kernel.InOut[particle]) { p[i].place += p[i].speed }

//sluice:kernel
func land(i kernel.Index, p kernel.In[particle], x kernel.Overwrite[float32]) {
	x[i] = p[i].place + float32(p[i].hits)
}
