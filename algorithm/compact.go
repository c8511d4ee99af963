package algorithm

import (
	"reflect"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/compact"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/method"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/queue"
)

// Compact returns a command that copies to the start of out, in their order, the elements of x
// that a predicate keeps. It puts their number in count, which has one element, so that later
// commands can use it without a wait. Out is as long as x, and the rest of it keeps its values.
//
// A predicate is a value of up to 256 bytes that holds no pointers. To run anywhere but on the host,
// its method must be in the language of kernels, and "sluice gen" must have seen this call.
func Compact[T any, P interface{ Keep(T) bool }](x *buffer.Buffer[T], predicate P, out *buffer.Buffer[T], count *buffer.Buffer[int]) queue.Group {
	return func(h *queue.Handler) {
		pass.Fit(h, func() {
			pass.Begin(h, "Compact")
			filter(h, x, predicate, out.Write(h), count, false)
		})
	}
}

// Partition is like [Compact], but fills the rest of out with the other elements, also in their order.
func Partition[T any, P interface{ Keep(T) bool }](x *buffer.Buffer[T], predicate P, out *buffer.Buffer[T], count *buffer.Buffer[int]) queue.Group {
	return func(h *queue.Handler) {
		pass.Fit(h, func() {
			pass.Begin(h, "Partition")
			filter(h, x, predicate, out.Overwrite(h), count, true)
		})
	}
}

func filter[T any, P interface{ Keep(T) bool }](h *queue.Handler, x *buffer.Buffer[T], predicate P, out buffer.Writer[T], count *buffer.Buffer[int], rest bool) {
	from, to, total := pass.Reads(x.Read(h)), pass.Result(h, out), pass.Result(h, count.Overwrite(h))
	c := pass.Open(h)
	if c == nil {
		return
	}
	switch p := pass.Cached(newPredicate[T, P]); {
	case p.err != nil:
		c.Fail(p.err)
	case out.Len() != x.Len():
		c.Fail(port.Invalidf("the output has %d elements, and the input %d: they must be the same", out.Len(), x.Len()))
	case count.Len() != 1:
		c.Fail(port.Invalidf("the count has %d elements, not 1: use a view", count.Len()))
	case !p.translated && !c.Target.Info.RunsGo:
		c.Fail(method.Missing(reflect.TypeFor[P](), "Keep", c.Target.Info.Name))
	default:
		var parameters compact.Parameters
		copy(raw.BytesOf(&parameters), raw.BytesOf(&predicate))
		p.Mark(h, from, x.Len(), &parameters).Move(h, reflect.TypeFor[T](), from, to, total, rest)
	}
}

// A predicate is the test for the type P.
type predicate[P any] struct {
	compact.Test
	translated bool
	err        error
}

func newPredicate[T any, P interface{ Keep(T) bool }]() *predicate[P] {
	t, elem, most := reflect.TypeFor[P](), reflect.TypeFor[T](), raw.Size[compact.Parameters]()
	if err := raw.Check(t); err != nil && t.Size() > 0 {
		return &predicate[P]{err: port.Invalidf("the predicate %w", err)}
	}
	if int(t.Size()) > most {
		return &predicate[P]{err: port.Invalidf("the predicate %v has %d bytes, and may have %d", t, t.Size(), most)}
	}
	mask := func(bytes []byte, parameters *compact.Parameters, lo, hi int) (mask uint32) {
		p := *raw.At[P](raw.BytesOf(parameters), 0)
		for i, v := range raw.Slice[T](bytes)[lo:hi] {
			if p.Keep(v) {
				mask |= 1 << i
			}
		}
		return mask
	}
	keep, err := method.Lookup(t, "Keep", elem, reflect.TypeFor[bool]())
	if keep == nil {
		return &predicate[P]{Test: compact.NewTest(mask, nil), err: err}
	}
	return &predicate[P]{translated: true, Test: compact.NewTest(mask, func(b *kir.Builder, x, parameters *kir.Memory, i *kir.Instr) *kir.Instr {
		return b.Inline(keep, append(pass.LayoutOf(t).Load(b, parameters, b.Int(0)), pass.LayoutOf(elem).Load(b, x, i)...)...)[0]
	})}
}
