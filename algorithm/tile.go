package algorithm

import (
	"math/bits"
	"sync/atomic"

	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/reduction"
)

// On a GPU, neighbouring items must use neighbouring memory. So a work-group reads its block a
// tile at a time, sorts the tile in local memory, and writes the keys of each digit side by side.
//
// For the sorting, the items form teams, each of which has a contiguous share of the tile. In each
// round a team takes the next keys of its share, one for each member. There is an item for each digit too.
const (
	tileItems  = radix
	rounds     = 16
	tileKeys   = rounds * tileItems
	teamItems  = 32
	teams      = tileItems / teamItems
	tileMemory = 24 << 10 // bytes of local memory that the kernels need
)

// A hand is what each item holds for each round. A device keeps it in registers.
type hand[T any] [tileItems][rounds]T

// A tally has a number for each team and digit.
type tally [teams][radix]uint16

// countTiles is countBlock for work-groups.
//
//sluice:kernel name=newCountTiles group=tileItems unchecked
func countTiles[U unsigned](g kernel.Group, by place, length int, keys kernel.In[U], table kernel.Out[int]) {
	var mine hand[U]
	var counts [radix]uint32
	end := min((g.ID+1)*length, len(keys))
	for first := g.ID * length; first < end; first += tileKeys {
		for it := range g.Items() {
			deal(it, &mine[it], keys[first:end], greatest[U](by.order))
			for round := range rounds {
				atomic.AddUint32(&counts[digit(by, mine[it][round])], 1)
			}
		}
	}
	for d := range g.Items() {
		table[d*g.Count+g.ID] = int(counts[d])
	}
}

// scatterTiles is scatterBlock for work-groups.
//
//sluice:kernel name=newScatterTiles group=tileItems unchecked
func scatterTiles[U unsigned](g kernel.Group, by place, length int, table kernel.In[int],
	keys kernel.In[U], sorted kernel.Out[U], words int, values kernel.In[uint32], moved kernel.Out[uint32],
) {
	sortTiles(g, by, length, table, keys, sorted, words, values, moved)
}

// scatterKeys is scatterTiles for keys alone, which need far fewer registers.
//
//sluice:kernel name=newScatterKeys group=tileItems unchecked
func scatterKeys[U unsigned](g kernel.Group, by place, length int, table kernel.In[int], keys kernel.In[U], sorted kernel.Out[U], unused kernel.Out[uint32]) {
	sortTiles(g, by, length, table, keys, sorted, 0, unused, unused)
}

func sortTiles[U unsigned](g kernel.Group, by place, length int, table []int, keys, sorted []U, words int, values, moved []uint32) {
	var (
		mine     hand[U]
		ranks    hand[uint32]
		carried  hand[uint32]
		exchange [tileKeys]uint32
		counts   tally
		totals   [radix]uint32
		next     [radix]int // where the block's next key with each digit goes
		origins  [radix]int // and that, less the rank of the tile's first such key
	)
	for d := range g.Items() {
		next[d] = table[d*g.Count+g.ID]
	}
	end := min((g.ID+1)*length, len(keys))
	for first := g.ID * length; first < end; first += tileKeys {
		n := int32(min(end-first, tileKeys))
		for it := range g.Items() {
			deal(it, &mine[it], keys[first:end], greatest[U](by.order))
		}
		for d := range g.Items() {
			for team := range teams {
				counts[team][d], exchange[cell(0, team, d)], exchange[cell(1, team, d)] = 0, 0, 0
			}
		}
		rankInTeams(g, by, &mine, &exchange, &counts, &ranks)
		for d := range g.Items() {
			totals[d] = 0
			for team := range teams {
				totals[d] += uint32(counts[team][d])
			}
		}
		reduction.ScanGroup[reduction.Plus](g, totals[:])
		for d := range g.Items() {
			rank := totals[d]
			for back := range teams { // each count becomes the rank of the first key that it counted
				rank -= uint32(counts[teams-1-back][d])
				counts[teams-1-back][d] = uint16(rank)
			}
			origins[d] = next[d] - int(rank)
			next[d] += int(totals[d] - rank)
		}
		for it := range g.Items() {
			for round := range rounds {
				ranks[it][round] += uint32(counts[it/teamItems][digit(by, mine[it][round])])
			}
		}

		arrange(g, &mine, &ranks, &exchange)
		for it := range g.Items() {
			for round := range rounds {
				if rank, key := round*tileItems+it, mine[it][round]; int32(rank) < n {
					sorted[origins[digit(by, key)]+rank] = key
				}
			}
		}
		for word := range words {
			for it := range g.Items() {
				for round := range rounds {
					carried[it][round] = values[(first+min(turn(it, round), int(n)-1))*words+word]
				}
			}
			arrange(g, &carried, &ranks, &exchange)
			for it := range g.Items() {
				for round := range rounds {
					if rank := round*tileItems + it; int32(rank) < n {
						moved[(origins[digit(by, mine[it][round])]+rank)*words+word] = carried[it][round]
					}
				}
			}
		}
	}
}

// turn returns the index in the tile of the key that an item takes in a round.
func turn(it, round int) int { return it/teamItems*rounds*teamItems + it%teamItems + round*teamItems }

// deal gives an item its part of the first keys, and does nothing else, so that all the loads are in flight
// at once. If there are too few for a tile, the padding makes up the rest, and must rank after them all.
func deal[U unsigned](it int, mine *[rounds]U, keys []U, padding U) {
	if len(keys) >= tileKeys {
		for round := range rounds {
			mine[round] = keys[turn(it, round)]
		}
		return
	}
	for round := range rounds {
		if mine[round] = padding; turn(it, round) < len(keys) {
			mine[round] = keys[turn(it, round)]
		}
	}
}

// cell returns the index of a team's cell for a digit. Even and odd rounds have their own.
func cell(round, team, digit int) int { return (round%2*teams+team)*radix + digit }

// rankInTeams counts each team's keys by digit, and finds for each key how many of those come before it. Members whose
// keys have the same digit in a round find each other by their bits in a cell, which is otherwise clear.
func rankInTeams[U unsigned](g kernel.Group, by place, mine *hand[U], cells *[tileKeys]uint32, counts *tally, ranks *hand[uint32]) {
	var latest [tileItems]meeting
	for round := range rounds {
		for it := range g.Items() {
			latest[it].close(it, cells, counts)
			d := int(digit(by, mine[it][round]))
			latest[it] = meeting{digit: uint32(d), cell: uint32(cell(round, it/teamItems, d))}
			atomic.OrUint32(&cells[latest[it].cell], 1<<(it%teamItems))
		}
		for it := range g.Items() {
			m := &latest[it]
			m.members = cells[m.cell]
			m.rank = uint32(counts[it/teamItems][m.digit]) + uint32(bits.OnesCount32(m.members&(1<<(it%teamItems)-1)))
			ranks[it][round] = m.rank
		}
	}
	for it := range g.Items() {
		latest[it].close(it, cells, counts)
	}
}

// A meeting is what an item knows of the members of its team that have its digit in a round.
type meeting struct{ digit, cell, members, rank uint32 }

// close has the last of them clear their cell, and count them.
func (m meeting) close(it int, cells *[tileKeys]uint32, counts *tally) {
	if m.members>>(it%teamItems) == 1 {
		cells[m.cell], counts[it/teamItems][m.digit] = 0, uint16(m.rank+1)
	}
}

// arrange puts a tile's values in the order of their ranks, 32 bits at a time. Afterwards the items take them in turn.
func arrange[U unsigned](g kernel.Group, mine *hand[U], ranks *hand[uint32], exchange *[tileKeys]uint32) {
	halves := 1
	if uint64(^U(0))>>32 != 0 {
		halves = 2
	}
	for half := range halves {
		for it := range g.Items() {
			for round := range rounds {
				exchange[ranks[it][round]] = uint32(uint64(mine[it][round]) >> (32 * half))
			}
		}
		for it := range g.Items() {
			for round := range rounds {
				other := uint64(mine[it][round]) &^ (0xffffffff << (32 * half))
				mine[it][round] = U(other | uint64(exchange[round*tileItems+it])<<(32*half))
			}
		}
	}
}
