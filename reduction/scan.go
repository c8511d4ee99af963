package reduction

import (
	"sync"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction/internal/operator"
	"github.com/sluice/sluice/reduction/internal/scan"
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
		s, err := d.on(c.Target.Info)
		if h.Fail(err); err == nil {
			s.Scan(h, from, to, x.Len(), exclusive)
		}
	}
}

type scanDef[T, Op any] struct{ scanners }

func newScanDef[T, Op any]() *scanDef[T, Op] {
	d := new(scanDef[T, Op])
	d.commandOperator, d.err = commandOperatorOf[T, Op]()
	d.made = map[scanForm]*scan.Scanner{}
	return d
}

// scanners has those of an operator.
type scanners struct {
	commandOperator
	err  error
	mu   sync.Mutex
	made map[scanForm]*scan.Scanner
}

type scanForm struct {
	op    *operator.Operator
	group int // or zero for Go
}

func (s *scanners) on(info *driver.Info) (*scan.Scanner, error) {
	op, err := s.commandOperator.on(info)
	if err != nil {
		return nil, err
	}
	form := scanForm{op: op}
	if styleOf(info) == strided {
		form.group = groupOf(info)
	} else if !info.RunsGo {
		form.group = 1
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.made[form] == nil {
		s.made[form] = scan.New(op, form.group)
	}
	return s.made[form], nil
}
