package algorithm

import (
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

// A value of any type moves as words if it is aligned for them, and otherwise as bytes.
type piece interface{ uint8 | uint32 }

// moveValue copies value i of from to value j of to, where each value has some pieces.
func moveValue[P piece](pieces int, from []P, i int, to []P, j int) {
	for p := range pieces {
		to[j*pieces+p] = from[i*pieces+p]
	}
}

// duplicate adds a pass that copies memory.
func duplicate[P piece](h *queue.Handler, from, to port.Ref) {
	if pass.Open(h) != nil {
		n := from.Len() / raw.Size[P]()
		pass.Add(h, copyPiecesKernel[P](), queue.Range1(n), copyPiecesArgs[P]{pass.Reader[P](from), pass.Writer[P](to)})
	}
}

//sluice:kernel name=newCopyPieces unchecked
func copyPieces[P piece](i kernel.Index, from kernel.In[P], to kernel.Out[P]) { to[i] = from[i] }

// newIndices returns scratch that a pass fills with the numbers from 0 up to n.
func newIndices(h *queue.Handler, n int) port.Ref {
	indices := pass.Scratch[int](h, n)
	pass.Add(h, writeIndicesKernel, queue.Range1(n), writeIndicesArgs{pass.Writer[int](indices)})
	return indices
}

//sluice:kernel name=newWriteIndices unchecked
func writeIndices(i kernel.Index, indices kernel.Out[int]) { indices[i] = i }

// permute adds the passes that replace each value by the one that its element of indices names.
func permute[P piece](h *queue.Handler, values, indices port.Ref) {
	if pass.Open(h) == nil {
		return
	}
	n, pieces := indices.Len()/raw.Size[int](), values.Len()/raw.Size[P]()
	old := pass.Scratch[P](h, pieces)
	duplicate[P](h, values, old)
	pass.Add(h, gatherValuesKernel[P](), queue.Range1(n),
		gatherValuesArgs[P]{pass.Reader[int](indices), pieces / n, pass.Reader[P](old), pass.Writer[P](values)})
}

//sluice:kernel name=newGatherValues unchecked
func gatherValues[P piece](i kernel.Index, indices kernel.In[int], pieces int, from kernel.In[P], to kernel.Out[P]) {
	moveValue(pieces, from, indices[i], to, i)
}
