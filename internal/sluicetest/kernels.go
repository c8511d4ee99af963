package sluicetest

import (
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/stream"
)

// These are the kernels of commands.go again, for a device that takes no OpenCL C.

//go:generate go tool sluice gen

//sluice:kernel
func updateInGo(i kernel.Index, x kernel.InOut[int32], times, plus int32) { x[i] = x[i]*times + plus }

//sluice:kernel
func addInGo(i kernel.Index, sum kernel.InOut[int32], x kernel.In[int32]) { sum[i] += x[i] }

//sluice:kernel
func sayInGo(_ kernel.Index, out stream.Printer, x kernel.In[int32]) { out.Println(x[0]) }
