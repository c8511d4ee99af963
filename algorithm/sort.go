package algorithm

import (
	"reflect"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

// Sort returns a command that sorts keys in place, in ascending order, as
// [slices.SortStableFunc] does with [cmp.Compare]. Its scratch is about as large as keys.
func Sort[K reduction.Real](keys *buffer.Buffer[K]) queue.Group {
	return func(h *queue.Handler) {
		pass.Fit(h, func() {
			pass.Begin(h, "Sort")
			k := pass.Writes(keys.ReadWrite(h))
			if keys.Len() > 1 {
				sortRecords[K](h, records{keys: k, values: k})
			}
		})
	}
}

// SortPairs is like [Sort], and moves each element of values along with the key of the same
// index. The two buffers must have the same length, and must not overlap.
func SortPairs[K reduction.Real, V any](keys *buffer.Buffer[K], values *buffer.Buffer[V]) queue.Group {
	return func(h *queue.Handler) {
		pass.Fit(h, func() {
			pass.Begin(h, "SortPairs")
			k, v := pass.Writes(keys.ReadWrite(h)), pass.Writes(values.ReadWrite(h))
			if pass.Open(h) == nil {
				return
			}
			switch n, size, align := keys.Len(), raw.Size[V](), reflect.TypeFor[V]().Align(); {
			case values.Len() != n:
				h.Fail(port.Invalidf("there are %d keys and %d values", n, values.Len()))
			case k.Access().Buffer.Overlaps(v.Access().Buffer):
				h.Fail(port.Invalidf("the keys and the values overlap"))
			case n <= 1:
			case align >= wordSize && size <= maxCarried:
				sortRecords[K](h, records{k, v, size / wordSize})
			default:
				indices := newIndices(h, n)
				sortRecords[K](h, records{k, indices, raw.Size[int]() / wordSize})
				if align >= wordSize {
					permute[uint32](h, v, indices)
				} else {
					permute[uint8](h, v, indices)
				}
			}
		})
	}
}

// Records are keys that each have a value of some words. If that is none, the values are unused.
type records struct {
	keys, values port.Ref
	words        int
}

const (
	wordSize = 4
	// maxCarried is the size of the largest value that moves each time its key does. In the place
	// of a larger one, or one that is not made of words, the key carries its first index.
	maxCarried = 16
)

// sortRecords adds the passes that sort records whose keys are of type K.
func sortRecords[K reduction.Real](h *queue.Handler, r records) {
	switch o := ascending[K](); raw.Size[K]() {
	case 1:
		sortBits[uint8](h, o, r)
	case 2:
		sortBits[uint16](h, o, r)
	case 4:
		sortBits[uint32](h, o, r)
	default:
		sortBits[uint64](h, o, r)
	}
}

// sortBits moves the records back and forth between their own memory and scratch, and
// leaves them sorted in the former.
func sortBits[U unsigned](h *queue.Handler, o order, r records) {
	c := pass.Open(h)
	if c == nil {
		return
	}
	device, size := c.Target.Info, raw.Size[U]()
	n := r.keys.Len() / size
	spare := pass.Scratch[U](h, n)
	from, to := r, records{spare, spare, r.words}
	if r.words > 0 {
		to.values = pass.Scratch[uint32](h, n*r.words)
	}
	if n <= maxEnumerated(device) {
		enumerate[U](h, o, n, from, to)
		from = to
	} else {
		blocks := newPartition(h, device, n)
		for shift := 0; shift < 8*size; shift += digitBits {
			distribute[U](h, blocks, place{o, uint64(shift)}, from, to)
			from, to = to, from
		}
	}
	if from == r {
		return
	}
	if size >= wordSize {
		duplicate[uint32](h, from.keys, r.keys)
	} else {
		duplicate[uint8](h, from.keys, r.keys)
	}
	if r.words > 0 {
		duplicate[uint32](h, from.values, r.values)
	}
}

// maxEnumerated returns the most keys for which comparing all pairs takes less time than
// starting the passes of a radix sort.
func maxEnumerated(device *driver.Info) int {
	if isProcessor(device) {
		return 128
	}
	return 1024
}
