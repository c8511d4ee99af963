package algorithm

import (
	"math/bits"
	"sync/atomic"

	"github.com/sluice/sluice/kernel"
)

// On a GPU, neighbouring items must use neighbouring memory. So a work-group reads its block a
// tile at a time, ranks the tile in local memory, and writes the keys of each digit side by side.
//
// For the ranking, the items form teams, each of which has a contiguous share of the tile. In each
// round a team takes the next keys of its share, one for each member.
const (
	tileItems  = 128
	rounds     = 16
	tileKeys   = rounds * tileItems
	teamItems  = 16
	teams      = tileItems / teamItems
	tileMemory = 32 << 10 // bytes of local memory that are enough for the widest keys
)

// A tally has a cell for each team and digit. The upper half of a cell counts keys. The lower half
// has a bit for each member of the team, which is set while its key has the digit.
type tally [teams][radix]uint32

const oneKey = 1 << teamItems

// countTiles is countBlock for work-groups.
//
//sluice:kernel name=newCountTiles group=tileItems unchecked
func countTiles[U unsigned](g kernel.Group, by place, length int, keys kernel.In[U], table kernel.Out[int]) {
	var tile [tileKeys]U
	var counts [radix]uint32
	end := min((g.ID+1)*length, len(keys))
	for first := g.ID * length; first < end; first += tileKeys {
		for it := range g.Items() {
			loadTile(it, &tile, keys[first:end])
			for round := range rounds {
				if i := round*tileItems + it; i < end-first {
					atomic.AddUint32(&counts[digit(by, tile[i])], 1)
				}
			}
		}
	}
	for it := range g.Items() {
		for d := it; d < radix; d += tileItems {
			table[d*g.Count+g.ID] = int(counts[d])
		}
	}
}

// scatterTiles is scatterBlock for work-groups.
//
//sluice:kernel name=newScatterTiles group=tileItems unchecked
func scatterTiles[U unsigned](g kernel.Group, by place, length int, table kernel.In[int],
	keys kernel.In[U], sorted kernel.Out[U], words int, values kernel.In[uint32], moved kernel.Out[uint32],
) {
	var (
		tile   [tileKeys]U
		ranked [tileKeys]uint16 // the tile's indices, in the order of their digits
		cells  tally
		next   [radix]int // where the next key with each digit goes
	)
	for it := range g.Items() {
		for d := it; d < radix; d += tileItems {
			next[d] = table[d*g.Count+g.ID]
		}
	}
	end := min((g.ID+1)*length, len(keys))
	for first := g.ID * length; first < end; first += tileKeys {
		for it := range g.Items() {
			loadTile(it, &tile, keys[first:end])
		}
		for it := range g.Items() {
			for round := range rounds {
				atomic.AddUint32(&cells[it/teamItems][digit(by, tile[turn(it, round)])], oneKey)
			}
		}
		scanTally(g, &cells, &next)
		rankTile(g, by, &tile, &cells, &ranked)
		for it := range g.Items() {
			for round := range rounds {
				rank := round*tileItems + it
				if i := int(ranked[rank]); i < end-first {
					key := tile[i]
					to := next[digit(by, key)] + rank
					sorted[to] = key
					moveValue(words, values, first+i, moved, to)
				}
			}
		}
		for it := range g.Items() {
			for d := it; d < radix; d += tileItems {
				next[d] += int(cells[teams-1][d] / oneKey) // The last team stopped where the digit's ranks end.
				for team := range teams {
					cells[team][d] = 0
				}
			}
		}
	}
}

// loadTile does an item's part of copying the first keys to a tile. Its loop does nothing else, so
// that many loads can be in flight. It pads a short tile with its last key, and the copies then
// rank after all the true keys with their digit.
func loadTile[U unsigned](it int, tile *[tileKeys]U, keys []U) {
	for round := range rounds {
		i := round*tileItems + it
		tile[i] = keys[min(i, len(keys)-1)]
	}
}

// turn returns the index in the tile of the key that an item takes in a round.
func turn(it, round int) int { return (it/teamItems*rounds+round)*teamItems + it%teamItems }

// scanTally replaces each count by the rank of the first key that it counted. It takes the first
// rank of each digit away from next, so that adding a key's rank to that says where the key goes.
func scanTally(g kernel.Group, cells *tally, next *[radix]int) {
	const span = 16 // digits in a subtotal
	var totals [radix]uint32
	var subtotals [radix / span]uint32
	for it := range g.Items() {
		for d := it; d < radix; d += tileItems {
			var total uint32
			for team := range teams {
				total += cells[team][d]
			}
			totals[d] = total
			atomic.AddUint32(&subtotals[d/span], total)
		}
	}
	for it := range g.Items() {
		for d := it; d < radix; d += tileItems {
			var before uint32
			for s := range d / span {
				before += subtotals[s]
			}
			for e := d - d%span; e < d; e++ {
				before += totals[e]
			}
			next[d] -= int(before / oneKey)
			for team := range teams {
				cells[team][d], before = before, before+cells[team][d]
			}
		}
	}
}

// rankTile lists the tile's indices in the order of their digits, given a scanned tally. Members
// whose keys have the same digit see each other's bits, and so take its next ranks in order.
func rankTile[U unsigned](g kernel.Group, by place, tile *[tileKeys]U, cells *tally, ranked *[tileKeys]uint16) {
	var digits [tileItems]uint8 // of each item's latest key
	for round := range rounds {
		for it := range g.Items() {
			team, bit := &cells[it/teamItems], uint32(1)<<(it%teamItems)
			atomic.AndUint32(&team[digits[it]], ^bit)
			digits[it] = digit(by, tile[turn(it, round)])
			atomic.AddUint32(&team[digits[it]], oneKey+bit)
		}
		for it := range g.Items() {
			cell := cells[it/teamItems][digits[it]]
			fromHere := bits.OnesCount32(cell % oneKey >> (it % teamItems))
			ranked[int(cell/oneKey)-fromHere] = uint16(turn(it, round))
		}
	}
}
