package workload

import (
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/kernel"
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
