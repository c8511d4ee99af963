package algorithm

import (
	"math"
	"math/bits"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

// A tournament rules out most of a row in one read of it. It deals the elements into heats, and
// finds the winner of each. The best k elements must all be in the heats of the best k winners,
// since those winners beat every element of the other heats.
//
// The row is cut into segments, in each of which some heats are interleaved. So neighbouring items
// read neighbouring elements, which suits both vector code and GPUs.
type tournament struct {
	heat     int // elements in a heat
	lanes    int // heats in a segment
	segments int // in a row
}

const (
	minRatio = 16  // of a row's width to k, below which a tournament rules out too little
	maxHeat  = 256 // which keeps a segment in a processor's first cache

	processorLanes = 16 // which vector code runs at once, so that it reads a segment from end to end
	gpuLanes       = 32 // a warp
)

// newTournament returns the tournament for rows of some width, and whether it is worth playing.
// It balances the cost of ranking the winners, which grows with log k, against that of reading k
// heats again.
func newTournament(device *driver.Info, width, k int) (t tournament, ok bool) {
	ratio := width / k
	if ratio < minRatio {
		return t, false
	}
	balanced := int(math.Sqrt(float64(ratio * (1 + bits.Len(uint(k))/3))))
	t.heat = min(balanced, maxHeat, ratio) // There must be k heats.
	t.lanes = min(pass.CeilDiv(width, t.heat), gpuLanes)
	if isProcessor(device) {
		t.lanes = min(t.lanes, processorLanes)
	}
	t.segments = pass.CeilDiv(width, t.heat*t.lanes)
	return t, true
}

// play adds the passes that leave the best k candidates of each row in best.
func play[U unsigned](s *selection, t tournament, best port.Ref) {
	x := pass.Reader[U](s.x)
	heats, finalists := t.segments*t.lanes, s.k*t.heat
	candidates := pass.Scratch[candidate](s.h, s.rows*max(heats, finalists))
	pass.Add(s.h, findWinnersKernel[U](), queue.Range2(t.lanes, s.rows*t.segments),
		findWinnersArgs[U]{s.order, s.layout, x, t, pass.Writer[candidate](candidates)})
	keepBest[U](s, field{candidates, heats}, best)
	if s.k == 1 {
		return
	}
	pass.Add(s.h, listFinalistsKernel[U](), queue.Range2(t.heat, s.rows*s.k),
		listFinalistsArgs[U]{s.order, s.layout, x, t, s.k, pass.Reader[candidate](best), pass.Writer[candidate](candidates)})
	keepBest[U](s, field{candidates, finalists}, best)
}

// findWinners finds the best element of each heat. X is the lane, and Y counts the segments of all rows.
//
//sluice:kernel name=newFindWinners unchecked
func findWinners[U unsigned](p kernel.Index2, o order, l layout, x kernel.In[U], t tournament, winners kernel.Out[candidate]) {
	row, nth := divide(p.Y, t.segments)
	first := nth * t.lanes * t.heat
	segment := x[l.start(row):][first:l.width]
	length, lane := int32(min(len(segment), t.lanes*t.heat)), int32(p.X) // Vectors hold twice as many of these as of ints.
	best, at := ^U(0), int32(0)
	for offset := int32(0); offset < length; offset += int32(t.lanes) {
		n := ^U(0)
		if lane < length-offset {
			n = ordinal(o, segment[int(offset)+p.X])
		}
		if n < best {
			at = offset
		}
		best = min(best, n)
	}
	winner := padding()
	if lane < length {
		winner = candidate{first + int(at) + p.X, uint64(best)}
	}
	winners[p.Y*t.lanes+p.X] = winner
}

// listFinalists lists the heat of each of the best k winners, which Y counts for all rows. It puts
// padding, which is quick to rank, in the place of the elements that all those winners beat.
//
//sluice:kernel name=newListFinalists unchecked
func listFinalists[U unsigned](p kernel.Index2, o order, l layout, x kernel.In[U], t tournament,
	k int, winners kernel.In[candidate], finalists kernel.Out[candidate],
) {
	row := p.Y / k
	start, winner, worst := l.start(row), winners[p.Y].index, winners[row*k+k-1]
	first := winner - winner%(t.lanes*t.heat) + winner%t.lanes
	finalist := padding()
	if index := first + p.X*t.lanes; index < l.width {
		if c := (candidate{index, uint64(ordinal(o, x[start+index]))}); !worst.beats(c) {
			finalist = c
		}
	}
	finalists[p.Y*t.heat+p.X] = finalist
}
