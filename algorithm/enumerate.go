package algorithm

import (
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

// enumerate adds one pass that sorts a few records.
func enumerate[U unsigned](h *queue.Handler, o order, n int, from, to records) {
	pass.Add(h, enumerationSortKernel[U](), queue.Range1(n), enumerationSortArgs[U]{
		o, pass.Reader[U](from.keys), pass.Writer[U](to.keys),
		from.words, pass.Reader[uint32](from.values), pass.Writer[uint32](to.values),
	})
}

// enumerationSort finds the position of each key by counting those that precede it.
//
//sluice:kernel name=newEnumerationSort unchecked
func enumerationSort[U unsigned](i kernel.Index, o order, keys kernel.In[U], sorted kernel.Out[U],
	words int, values kernel.In[uint32], moved kernel.Out[uint32],
) {
	mine, to := ordinal(o, keys[i]), int32(0)
	for j, key := range keys {
		if other := ordinal(o, key); other < mine || other == mine && j < i {
			to++
		}
	}
	sorted[to] = keys[i]
	moveValue(words, values, i, moved, int(to))
}
