package reduction

import (
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/queue"
)

// InclusiveScan returns a command that sets out[i] to the combination of x[0] to
// x[i]. The two have the same length, and are the same elements or share none.
// A scan keeps the order of its values, so Op need not be commutative. A custom one runs
// on a device once "sluice gen" has seen this call.
func InclusiveScan[Op, T any](x, out *buffer.Buffer[T]) queue.Group {
	return func(h *queue.Handler) { pass.Fit(h, func() { prefixes[T, Op](h, "InclusiveScan", x, out, false) }) }
}

// ExclusiveScan is like [InclusiveScan], but leaves x[i] out of out[i]. So out[0]
// is the identity, which Op must have.
func ExclusiveScan[Op, T any](x, out *buffer.Buffer[T]) queue.Group {
	return func(h *queue.Handler) { pass.Fit(h, func() { prefixes[T, Op](h, "ExclusiveScan", x, out, true) }) }
}

func prefixes[T, Op any](h *queue.Handler, name string, x, out *buffer.Buffer[T], exclusive bool) {
	from, to := read[T](h, name, x).Ref, pass.Writes(out.Overwrite(h))
	c := pass.Open(h)
	if c == nil {
		return
	}
	d := pass.Cached(newScanDef[T, Op])
	switch a, b := from.Access(), to.Access(); {
	case d.err != nil:
		c.Fail(d.err)
	case x.Len() != out.Len():
		c.Fail(port.Invalidf("cannot scan %d elements into %d", x.Len(), out.Len()))
	case a.Store == b.Store && a.Span != b.Span && a.Span.Overlaps(b.Span):
		c.Fail(port.Invalidf("the input and output of a scan overlap in part"))
	case exclusive && d.plain.Identity == nil:
		c.Fail(port.Invalidf("an exclusive scan needs an operator with an identity"))
	default:
		op, err := d.on(c.Target.Info)
		if h.Fail(err); err == nil {
			d.scanners.On(c.Target.Info, op).Scan(h, from, to, x.Len(), exclusive)
		}
	}
}

type scanDef[T, Op any] struct {
	commandOperator
	err      error
	scanners scan.Scanners
}

func newScanDef[T, Op any]() *scanDef[T, Op] {
	d := new(scanDef[T, Op])
	d.commandOperator, d.err = commandOperatorOf[T, Op]()
	return d
}
