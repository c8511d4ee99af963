package algorithm

import (
	"math"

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
	minHeat  = 4   // below which a tournament rules out too little
	maxHeat  = 256 // which keeps a segment in a processor's cache
	maxLanes = 64
)

// newTournament returns the tournament for rows of some width, and whether it is worth playing.
// It balances the number of winners against that of the elements in k heats.
func newTournament(width, k int) (t tournament, ok bool) {
	t.heat = min(int(math.Sqrt(float64(width/k))), maxHeat)
	t.lanes = min(pass.CeilDiv(width, t.heat), maxLanes)
	t.segments = pass.CeilDiv(width, t.heat*t.lanes)
	return t, t.heat >= minHeat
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
	pass.Add(s.h, listFinalistsKernel[U](), longItems(s.device, s.rows*s.k),
		listFinalistsArgs[U]{s.order, s.layout, x, t, s.k, pass.Reader[candidate](best), pass.Writer[candidate](candidates)})
	keepBest[U](s, field{candidates, finalists}, best)
}

// findWinners finds the best element of each heat. X is the lane, and Y counts the segments of all rows.
//
//sluice:kernel name=newFindWinners unchecked
func findWinners[U unsigned](p kernel.Index2, o order, l layout, x kernel.In[U], t tournament, winners kernel.Out[candidate]) {
	first := p.Y % t.segments * t.lanes * t.heat
	segment := x[l.start(p.Y/t.segments):][first:l.width]
	best, at := ^U(0), int32(0)
	for step := range int32(t.heat) {
		if rest := segment[min(int(step)*t.lanes, len(segment)):]; p.X < len(rest) {
			if n := ordinal(o, rest[p.X]); n < best {
				best, at = n, step
			}
		}
	}
	winner := padding()
	if p.X < len(segment) {
		winner = candidate{first + int(at)*t.lanes + p.X, uint64(best)}
	}
	winners[p.Y*t.lanes+p.X] = winner
}

// listFinalists lists the whole heat of each of the best winners.
//
//sluice:kernel name=newListFinalists unchecked
func listFinalists[U unsigned](i kernel.Index, o order, l layout, x kernel.In[U], t tournament,
	k int, winners kernel.In[candidate], finalists kernel.Out[candidate],
) {
	row, winner := l.start(i/k), winners[i].index
	first := winner - winner%(t.lanes*t.heat) + winner%t.lanes
	for step := range t.heat {
		c := padding()
		if index := first + step*t.lanes; index < l.width {
			c = candidate{index, uint64(ordinal(o, x[row+index]))}
		}
		finalists[i*t.heat+step] = c
	}
}
