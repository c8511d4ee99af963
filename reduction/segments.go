package reduction

import (
	"reflect"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/compact"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction/internal/fold"
)

// ReduceSegments returns a command that sets result[i] to the combination of the elements of x from
// offsets[i] up to offsets[i+1], as for the rows of a compressed sparse matrix. So there is one more
// offset than results. Offsets that do not make a slice of x fail the command with kernel.ErrIndex.
//
// Elements become values as for [ReduceAlong], with their index in x, and the result likewise has
// the same bits on every device. A long segment is shared among the workers.
func ReduceSegments[Op, T, A any, I Integer](x *buffer.Buffer[T], offsets *buffer.Buffer[I], result *buffer.Buffer[A], options ...Option) queue.Group {
	return func(h *queue.Handler) {
		pass.Fit(h, func() {
			in, bounds := read[T](h, "ReduceSegments", x), pass.Reads(offsets.Read(h))
			out, keep := declareSole(h, result, options)
			if offsets.Len() != result.Len()+1 {
				h.Fail(port.Invalidf("%d segments need %d offsets, not %d", result.Len(), result.Len()+1, offsets.Len()))
			}
			if r := segmenter[T, A, Op](h, keep); r != nil {
				r.Segments(h, in, bounds, pass.Cached(newOffsets[I]).Map, out, keep)
			}
		})
	}
}

// ReduceByKey returns a command that combines the elements of x which have the same key and stand
// together, as they do once they are sorted by it. For each such run it puts the key in unique and the
// combination in result, and it puts the number of runs in count, which has one element. NaNs count
// as one key. The other four buffers have the same length. The rest of unique keeps its values, and
// the rest of result becomes the identity.
//
// In all else it is like [ReduceSegments].
func ReduceByKey[Op any, K Real, T, A any](keys *buffer.Buffer[K], x *buffer.Buffer[T],
	unique *buffer.Buffer[K], result *buffer.Buffer[A], count *buffer.Buffer[int],
) queue.Group {
	return func(h *queue.Handler) {
		pass.Fit(h, func() {
			in, by := read[T](h, "ReduceByKey", x), pass.Reads(keys.Read(h))
			firsts, out, runs := pass.Result(h, unique.Write(h)), pass.Result(h, result.Overwrite(h)), pass.Result(h, count.Overwrite(h))
			if n := keys.Len(); x.Len() != n || unique.Len() != n || result.Len() != n {
				h.Fail(port.Invalidf("there are %d keys, %d elements, %d places for keys and %d for results: they must be the same",
					n, x.Len(), unique.Len(), result.Len()))
			} else if count.Len() != 1 {
				h.Fail(port.Invalidf("the count has %d elements, not 1: use a view", count.Len()))
			}
			if r := segmenter[T, A, Op](h, false); r != nil {
				starts := pass.Cached(newRunStart[K]).Mark(h, by, keys.Len(), new(compact.Parameters))
				starts.Move(h, reflect.TypeFor[K](), by, firsts, runs, false)
				r.Segments(h, in, starts.Indices(h), pass.Cached(newOffsets[int]).Map, out, false)
			}
		})
	}
}

// segmenter returns the kernels for a command, or nil if that has failed.
func segmenter[T, A, Op any](h *queue.Handler, keep bool) *fold.Reducer {
	c := pass.Open(h)
	if c == nil {
		return nil
	}
	r, err := pass.Cached(newFolding[T, A, Op]).reducers.on(c.Target.Info)
	if err == nil && r.Op.Identity == nil && !keep {
		err = noIdentity(reflect.TypeFor[A]())
	}
	if h.Fail(err); err != nil {
		return nil
	}
	return r
}

// offsets turns an I into an int.
type offsets[I Integer] struct{ *fold.Map }

func newOffsets[I Integer]() *offsets[I] {
	m, _ := fold.Convert(reflect.TypeFor[I](), reflect.TypeFor[int]()) // any integer converts
	return &offsets[I]{m}
}

// A runStart tests whether a key is the first of its run.
type runStart[K Real] struct{ compact.Test }

func newRunStart[K Real]() *runStart[K] {
	mask := func(bytes []byte, _ *compact.Parameters, lo, hi int) (mask uint32) {
		for keys, i := raw.Slice[K](bytes), lo; i < hi; i++ {
			if a, b := keys[max(i-1, 0)], keys[i]; i == 0 || a != b && (!isNaN(a) || !isNaN(b)) {
				mask |= 1 << (i - lo)
			}
		}
		return mask
	}
	return &runStart[K]{compact.NewTest(mask, func(b *kir.Builder, keys, _ *kir.Memory, i *kir.Instr) *kir.Instr {
		key := pass.LayoutOf(reflect.TypeFor[K]())
		x, y := key.Load(b, keys, b.OpInt(kir.Max, b.OpInt(kir.Sub, i, 1), 0))[0], key.Load(b, keys, i)[0]
		differ := b.Op(kir.And, b.Op(kir.Ne, x, y), b.Op(kir.Or, b.Op(kir.Eq, x, x), b.Op(kir.Eq, y, y)))
		return b.Op(kir.Or, b.OpInt(kir.Eq, i, 0), differ)
	})}
}
