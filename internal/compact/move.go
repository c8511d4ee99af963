package compact

import (
	"math/bits"
	"reflect"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

//go:generate go tool sluice gen

type word interface {
	uint8 | uint16 | uint32 | uint64
}

// rank returns how many elements before the i-th have passed, and the bits of its mask from its own on.
func rank(marks []mark, before []int, tileBits uint32, i int) (_ int, passed uint32) {
	m, bit := marks[uint(i)/perMask], uint32(i)%perMask
	return before[i>>(tileBits&63)] + int(uint32(m>>perMask)+uint32(bits.OnesCount32(uint32(m)&(1<<bit-1)))), uint32(m) >> bit
}

// moveTile is [move] for a work-group, and elements of one word. The last tile, which has none, delivers the count.
//
//sluice:kernel name=newMoveTile group=tileMasks unchecked
func moveTile[W word](g kernel.Group, x kernel.In[W], marks kernel.In[mark], before kernel.In[int], rest bool, out kernel.Out[W], count kernel.Out[int]) {
	const batch = 8 // rounds whose loads are in flight at once
	first, total := g.ID*tile, before[len(before)-1]
	if first >= len(x) {
		count[0] = total
		return
	}
	kept, others := place(out, before[g.ID], true), place(out, total+first-before[g.ID], rest)
	x, marks = x[first:], marks[g.ID*tileMasks:]
	last := uint32(min(len(x), tile) - 1)
	for it := range g.Items() {
		for b := range perMask / batch {
			var values [batch]W
			var ours [batch]mark
			for r := range batch {
				round := b*batch + r
				values[r], ours[r] = x[min(uint32(it+round*tileMasks), last)], marks[it/perMask+round*(tileMasks/perMask)]
			}
			for r := range batch {
				i, mask, bit := uint32(it+(b*batch+r)*tileMasks), uint32(ours[r]), uint32(1)<<(it%perMask)
				earlier := uint32(ours[r]>>perMask) + uint32(bits.OnesCount32(mask&(bit-1)))
				if mask&bit != 0 && earlier < kept.room {
					kept.out[earlier] = values[r]
				}
				if mask&bit == 0 && i-earlier < others.room {
					others.out[i-earlier] = values[r]
				}
			}
		}
	}
}

// A destination is where some of a tile's elements go, and the room for them there.
type destination[W word] struct {
	out  []W
	room uint32
}

// place returns one that starts anywhere, since a device goes on after a test has failed.
func place[W word](out []W, start int, wanted bool) destination[W] {
	if !wanted || start < 0 || start > len(out) {
		start = len(out)
	}
	return destination[W]{out[start:], uint32(min(len(out)-start, tile))}
}

// move copies each element that has passed to its place in out, and the rest after them if asked.
// An element is some words. An item takes span elements, which divides perMask, and the last item,
// which has fewer, delivers the count. It needs its checks, since a device goes on after a test has failed.
//
//sluice:kernel name=newMove
func move[W word](i kernel.Index, x kernel.In[W], n, words, span int,
	marks kernel.In[mark], before kernel.In[int], tileBits uint32, rest bool, out kernel.Out[W], count kernel.Out[int],
) {
	first, total := i*span, before[len(before)-1]
	if i == n/span {
		count[0] = total
	}
	to, passed := rank(marks, before, tileBits, first)
	mine := uint32(1)<<uint32(min(span, n-first)) - 1
	gather(out[to*words:], x[first*words:], words, passed&mine)
	if rest {
		gather(out[(total+first-to)*words:], x[first*words:], words, mine&^passed)
	}
}

// gather copies the elements whose bits are set.
func gather[W any](out, x []W, words int, mask uint32) {
	for to := 0; mask != 0; to, mask = to+words, mask&(mask-1) {
		from := bits.TrailingZeros32(mask) * words
		out[to] = x[from]
		for w := 1; w < words; w++ {
			out[to+w] = x[from+w]
		}
	}
}

// Move adds the pass that copies the elements which have passed to the start of out, and their
// number to count. If rest is set, the others follow them.
func (m Marks) Move(h *queue.Handler, elem reflect.Type, x, out, count port.Ref, rest bool) {
	moves := [...]func(*queue.Handler, Marks, int, port.Ref, port.Ref, port.Ref, bool){1: addMove[uint8], 2: addMove[uint16], 4: addMove[uint32], 8: addMove[uint64]}
	moves[elem.Align()](h, m, int(elem.Size())/elem.Align(), x, out, count, rest)
}

func addMove[W word](h *queue.Handler, m Marks, words int, x, out, count port.Ref, rest bool) {
	if 1<<m.tileBits == tile && words == 1 {
		pass.Add(h, moveTileKernel[W](), queue.Range1(pass.CeilDiv(m.n, tile)+1), moveTileArgs[W]{
			pass.Reader[W](x), pass.Reader[mark](m.marks), pass.Reader[int](m.before), rest, pass.Writer[W](out), pass.Writer[int](count),
		})
		return
	}
	span := perMask
	if c := pass.Open(h); c != nil && c.Target.Info.Kind == driver.GPU { // whose neighbouring threads want neighbouring elements
		span = 1
	}
	pass.Add(h, moveKernel[W](), queue.Range1(m.n/span+1), moveArgs[W]{
		pass.Reader[W](x), m.n, words, span, pass.Reader[mark](m.marks), pass.Reader[int](m.before), m.tileBits, rest, pass.Writer[W](out), pass.Writer[int](count),
	})
}

// locate lists the index of each element that has passed. The number of elements fills the rest of
// the list, which is longer than that by one.
//
//sluice:kernel name=newLocate
func locate(i kernel.Index, marks kernel.In[mark], before kernel.In[int], tileBits uint32, indices kernel.Out[int]) {
	if to, passed := rank(marks, before, tileBits, i); passed&1 != 0 {
		indices[to] = i
	}
	if i >= before[len(before)-1] {
		indices[i] = len(indices) - 1
	}
}

// Indices adds the pass of [locate], and returns the scratch that holds its list.
func (m Marks) Indices(h *queue.Handler) port.Ref {
	indices := pass.Scratch[int](h, m.n+1)
	pass.Add(h, locateKernel, queue.Range1(m.n+1), locateArgs{pass.Reader[mark](m.marks), pass.Reader[int](m.before), m.tileBits, pass.Writer[int](indices)})
	return indices
}
