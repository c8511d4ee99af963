package kernels

import "github.com/sluice/sluice/kernel"

//go:generate go run github.com/sluice/sluice/cmd/sluice gen

// These are written as a user would write them, and keep the checks of indices.

//sluice:kernel name=generatedSaxpy
func saxpy(i kernel.Index, a float32, x kernel.In[float32], y kernel.InOut[float32]) {
	y[i] += a * x[i]
}

//sluice:kernel name=generatedSpmv
func spmv(i kernel.Index, starts, columns kernel.In[int32], values, x kernel.In[float32], y kernel.Overwrite[float32]) {
	row := columns[starts[i]:starts[i+1]]
	weights := values[starts[i]:][:len(row)]
	var sum float32
	for k, j := range row {
		sum += weights[k] * x[j]
	}
	y[i] = sum
}

// stencil averages the neighbours of each point inside a grid's border.
//
//sluice:kernel name=generatedStencil
func stencil(p kernel.Index2, pitch int, in kernel.In[float32], out kernel.Out[float32]) {
	i := (p.Y+1)*pitch + p.X + 1
	out[i] = 0.25 * (in[i-1] + in[i+1] + in[i-pitch] + in[i+pitch])
}
