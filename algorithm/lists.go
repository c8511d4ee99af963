package algorithm

import (
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/kernel"
)

// A field is what competes in each row: some candidates, or else the elements of the input.
type field struct {
	candidates port.Ref // or zero
	width      int
}

// A listing is the shape of each row's sorted lists of candidates. A short list ends in padding.
type listing struct{ lists, length int }

// merged returns the shape after pairs of lists are merged, and cut to the best k.
func (l listing) merged(k int) listing { return listing{pass.CeilDiv(l.lists, 2), min(2*l.length, k)} }

// A run is the candidates that one item takes.
const (
	minRun         = 16
	maxRun         = 1024 // which keeps a heap in a processor's first cache
	threadsPerUnit = 1024 // that keep a GPU busy
)

// run returns the length of a run, when each row has some candidates.
func (s *selection) run(width int) int {
	if isProcessor(s.device) {
		return maxRun
	}
	return min(max(s.rows*width/(threadsPerUnit*s.device.Units), minRun), maxRun)
}

// keepBest adds the passes that leave the best k of each row's field in best, in order. The first
// makes a sorted list of the best of each run, and the others merge the lists.
func keepBest[U unsigned](s *selection, f field, best port.Ref) {
	run := s.run(f.width)
	shape := listing{pass.CeilDiv(f.width, run), min(run, s.k)}

	// The last pass writes best, and those before it write two spares in turn.
	var sizes [2]int
	for l, turn := shape, 0; l.lists > 1; l, turn = l.merged(s.k), 1-turn {
		sizes[turn] = max(sizes[turn], s.rows*l.lists*l.length)
	}
	spares := [2]port.Ref{best, best}
	for i, size := range sizes {
		if size > 0 {
			spares[i] = pass.Scratch[candidate](s.h, size)
		}
	}
	from, to := spares[0], spares[1]

	listed := f.candidates != port.Ref{}
	if !listed {
		f.candidates = from // The kernel does not read it.
	}
	pass.Add(s.h, listBestKernel[U](), longItems(s.device, s.rows*shape.lists), listBestArgs[U]{
		s.order, s.layout, pass.Reader[U](s.x), listed, pass.Reader[candidate](f.candidates),
		f.width, run, shape, pass.Writer[candidate](from),
	})
	for shape.lists > 1 {
		merged := shape.merged(s.k)
		if merged.lists == 1 {
			to = best
		}
		run := s.run(merged.lists * merged.length)
		runs := pass.CeilDiv(merged.length, run)
		pass.Add(s.h, mergeListsKernel, longItems(s.device, s.rows*merged.lists*runs),
			mergeListsArgs{run, runs, shape, pass.Reader[candidate](from), merged, pass.Writer[candidate](to)})
		shape, from, to = merged, to, from
	}
}

// listBest makes a sorted list of the best of each run: of candidates if they are listed, and
// otherwise of x. Until the run ends, the list is a heap whose root is the worst.
//
//sluice:kernel name=newListBest unchecked
func listBest[U unsigned](i kernel.Index, o order, l layout, x kernel.In[U], listed bool, candidates kernel.In[candidate],
	width, run int, shape listing, lists kernel.InOut[candidate],
) {
	heap := lists[i*shape.length:][:shape.length]
	row, list := divide(i, shape.lists)
	start, first := l.start(row), list*run
	for n := range max(min(run, width-first), len(heap)) {
		c := padding()
		if j := first + n; j < width && listed {
			c = candidates[row*width+j]
		} else if j < width {
			c = candidate{j, uint64(ordinal(o, x[start+j]))}
		}
		// The first candidates build the heap, from its leaves up. The others compete with its root.
		if hole := len(heap) - 1 - n; hole >= 0 || c.beats(heap[0]) {
			siftDown(heap, max(hole, 0), c)
		}
	}
	for n := len(heap) - 1; n > 0; n-- {
		last := heap[n]
		heap[n] = heap[0]
		siftDown(heap[:n], 0, last)
	}
}

// siftDown puts c in a heap at a hole, or as far below that as it belongs.
func siftDown(heap []candidate, hole int, c candidate) {
	for child := 2*hole + 1; child < len(heap); child = 2*hole + 1 {
		if child+1 < len(heap) {
			child += oneIf(heap[child].beats(heap[child+1]))
		}
		worse := heap[child]
		if !c.beats(worse) {
			break
		}
		heap[hole], hole = worse, child
	}
	heap[hole] = c
}

// oneIf takes the place of a branch that a processor could not predict.
func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

// mergeLists merges the lists of each row in pairs. Each item writes one run of a merged list,
// and finds where that starts in the pair by a binary search across the merge path.
//
//sluice:kernel name=newMergeLists unchecked
func mergeLists(i kernel.Index, run, runs int, shape listing, from kernel.In[candidate], merged listing, to kernel.Out[candidate]) {
	list, nth := divide(i, runs)
	row, inRow := divide(list, merged.lists)
	first, left := nth*run, 2*inRow
	pair := from[(row*shape.lists+left)*shape.length:]
	a, b := pair[:shape.length], pair[shape.length:min(shape.lists-left, 2)*shape.length]

	// Of the merged candidates so far, lo are from a and the rest from b.
	lo, hi := 0, min(first, len(a))
	for lo < hi {
		if mid := (lo + hi) >> 1; padded(b, first-1-mid).beats(a[mid]) {
			hi = mid
		} else {
			lo = mid + 1
		}
	}
	out := to[list*merged.length:][first:min(first+run, merged.length)]
	n := 0
	for ; n < len(out); n++ {
		c, d := padded(a, lo), padded(b, first+n-lo)
		takeB := d.beats(c)
		if takeB {
			c = d
		}
		if c.index == padding().index { // Only padding is left.
			break
		}
		out[n] = c
		lo += oneIf(!takeB)
	}
	for ; n < len(out); n++ {
		out[n] = padding()
	}
}

// padded returns an element of a list that goes on for ever with padding.
func padded(list []candidate, i int) candidate {
	if i < len(list) {
		return list[i]
	}
	return padding()
}
