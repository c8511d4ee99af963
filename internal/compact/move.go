package compact

import (
	"math/bits"
	"reflect"

	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

//go:generate go tool sluice gen

// rank returns how many elements before the i-th have passed, and whether it has.
func rank(masks []uint32, before []int, i int) (_ int, passed bool) {
	mask, bit := masks[i/perMask], uint32(1)<<uint32(i%perMask)
	return before[i/perMask] + bits.OnesCount32(mask&(bit-1)), mask&bit != 0
}

// move copies each element that has passed to its place in out, and the rest after them if asked.
// An element is some words. There is one more item than elements, which delivers the count.
//
//sluice:kernel name=newMove
func move[W uint8 | uint16 | uint32 | uint64](i kernel.Index, x kernel.In[W], words int,
	masks kernel.In[uint32], before kernel.In[int], rest bool, out kernel.Out[W], count kernel.Out[int],
) {
	total := before[len(before)-1]
	if i*words == len(x) {
		count[i*words-len(x)] = total
		return
	}
	to, passed := rank(masks, before, i)
	if !passed {
		to = total + i - to
	}
	if passed || rest {
		for w := range words {
			out[to*words+w] = x[i*words+w]
		}
	}
}

// Move adds the pass that copies the elements which have passed to the start of out, and their
// number to count. If rest is set, the others follow them.
func (m Marks) Move(h *queue.Handler, elem reflect.Type, x, out, count port.Ref, rest bool) {
	moves := [...]func(*queue.Handler, Marks, int, port.Ref, port.Ref, port.Ref, bool){1: addMove[uint8], 2: addMove[uint16], 4: addMove[uint32], 8: addMove[uint64]}
	moves[elem.Align()](h, m, int(elem.Size())/elem.Align(), x, out, count, rest)
}

func addMove[W uint8 | uint16 | uint32 | uint64](h *queue.Handler, m Marks, words int, x, out, count port.Ref, rest bool) {
	pass.Add(h, moveKernel[W](), queue.Range1(m.n+1), moveArgs[W]{
		pass.Reader[W](x), words, pass.Reader[uint32](m.masks), pass.Reader[int](m.before), rest, pass.Writer[W](out), pass.Writer[int](count),
	})
}

// locate lists the index of each element that has passed. The number of elements fills the rest of
// the list, which is longer than that by one.
//
//sluice:kernel name=newLocate
func locate(i kernel.Index, masks kernel.In[uint32], before kernel.In[int], indices kernel.Out[int]) {
	if to, passed := rank(masks, before, i); passed {
		indices[to] = i
	}
	if i >= before[len(before)-1] {
		indices[i] = len(indices) - 1
	}
}

// Indices adds the pass of [locate], and returns the scratch that holds its list.
func (m Marks) Indices(h *queue.Handler) port.Ref {
	indices := pass.Scratch[int](h, m.n+1)
	pass.Add(h, locateKernel, queue.Range1(m.n+1), locateArgs{pass.Reader[uint32](m.masks), pass.Reader[int](m.before), pass.Writer[int](indices)})
	return indices
}
