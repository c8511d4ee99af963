package reduction_test

import (
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/reduction"
)

// These are kernels of the other tests again, for a device that takes no OpenCL C.

//sluice:kernel
func numberInGo(p kernel.Index3, width, height int, sum *reduction.Var[int, reduction.Plus]) {
	sum.Combine(1 + p.X + width*(p.Y+height*p.Z))
}

//sluice:kernel
func spreadInGo(i kernel.Index, every int, x kernel.In[float32], sum *reduction.Var[float32, reduction.Plus], sums *reduction.Array[float32, reduction.Plus]) {
	sum.Combine(x[i])
	if i%every == 0 {
		sums.Combine(i/every%4, x[i])
	}
}
