package algorithm

import (
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

// The radix sort distributes the keys by each of their digits, the least significant first.
// It cuts them into blocks, and counts how often each block has each digit. The table of counts
// lists all blocks for one digit before any for the next, so its prefix sums say where a block's
// keys with a digit go.

// A partition cuts keys into blocks.
type partition struct {
	tiled  bool // a work-group takes each block, and not an item
	blocks queue.Range
	length int      // of each block but the last
	table  port.Ref // an int for each digit and block
}

const (
	minBlock      = 1 << 14 // keys that make an item's part of the table cheap
	maxTiledBlock = 1 << 30 // keys that a work-group can count in 32 bits
	blocksPerCore = 4       // which lets the others make up for a core that is held up
	itemsPerUnit  = 64      // of a GPU that cannot run the work-groups
	groupsPerUnit = 12      // which makes whole waves, however many run at once
)

func newPartition(h *queue.Handler, device *driver.Info, n int) (p partition) {
	switch {
	case isProcessor(device):
		p.length = max(pass.CeilDiv(n, blocksPerCore*device.Units), minBlock)
	case min(device.MaxGroup, device.MaxGroupDim[0]) < tileItems || device.LocalMemory < tileMemory:
		p.length = max(pass.CeilDiv(n, itemsPerUnit*device.Units), minBlock)
	default:
		p.tiled, p.length = true, min(pass.CeilDiv(n, groupsPerUnit*device.Units*tileKeys)*tileKeys, maxTiledBlock)
	}
	blocks := pass.CeilDiv(n, p.length)
	p.blocks, p.table = longItems(device, blocks), pass.Scratch[int](h, radix*blocks)
	return p
}

// distribute adds the passes that sort records by their digits in one place. The order must be an ascending one.
func distribute[U unsigned](h *queue.Handler, p partition, by place, from, to records) {
	count := countBlockArgs[U]{by, p.length, pass.Reader[U](from.keys), pass.Writer[int](p.table)}
	scatter := scatterBlockArgs[U]{
		by, p.length, pass.Reader[int](p.table), pass.Reader[U](from.keys), pass.Writer[U](to.keys),
		from.words, pass.Reader[uint32](from.values), pass.Writer[uint32](to.values),
	}
	if p.tiled {
		pass.Add(h, countTilesKernel[U](), p.blocks, countTilesArgs[U](count))
	} else {
		pass.Add(h, countBlockKernel[U](), p.blocks, count)
	}
	scan.Offsets(h, p.table)
	switch {
	case !p.tiled:
		pass.Add(h, scatterBlockKernel[U](), p.blocks, scatter)
	case from.words > 0:
		pass.Add(h, scatterTilesKernel[U](), p.blocks, scatterTilesArgs[U](scatter))
	default:
		pass.Add(h, scatterKeysKernel[U](), p.blocks, scatterKeysArgs[U]{by, p.length, scatter.table, scatter.keys, scatter.sorted, scatter.moved})
	}
}

// countBlock counts the digits of each block.
//
//sluice:kernel name=newCountBlock unchecked
func countBlock[U unsigned](block kernel.Index, by place, length int, keys kernel.In[U], table kernel.Out[int]) {
	var counts [radix]int
	first, blocks := block*length, len(table)/radix
	if mine := keys[first:min(first+length, len(keys))]; by.order.ofIntegers() {
		for _, key := range mine {
			counts[integerDigit(by, key)]++
		}
	} else {
		for _, key := range mine {
			counts[digit(by, key)]++
		}
	}
	for d := range radix {
		table[d*blocks+block] = counts[d]
	}
}

// scatterBlock moves the records of each block to where the table's prefix sums say.
//
//sluice:kernel name=newScatterBlock unchecked
func scatterBlock[U unsigned](block kernel.Index, by place, length int, table kernel.In[int],
	keys kernel.In[U], sorted kernel.Out[U], words int, values kernel.In[uint32], moved kernel.Out[uint32],
) {
	var next [radix]int
	first, blocks := block*length, len(table)/radix
	for d := range radix {
		next[d] = table[d*blocks+block]
	}
	mine := keys[first:min(first+length, len(keys))]
	if words == 0 && by.order.ofIntegers() { // The commonest case has a loop of its own, with half the instructions.
		for _, key := range mine {
			sorted[take(&next[integerDigit(by, key)])] = key
		}
		return
	}
	for i, key := range mine {
		to := take(&next[digit(by, key)])
		sorted[to] = key
		if words > 0 { // Keys alone should not pay for setting up its loop.
			moveValue(words, values, first+i, moved, to)
		}
	}
}

// take returns the next position, and moves on from it.
func take(next *int) int {
	position := *next
	*next = position + 1
	return position
}
