// Package scan finds prefix sums, with any associative operator.
//
// It cuts the input into tiles, finds the total of each, scans those totals in the same way, and
// then scans each tile after the total of those before it. That reads the input twice. A single pass
// that looked back at its neighbours would combine floats in an order that varies from run to run.
package scan

import (
	"reflect"
	"sync"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/operator"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

// A Scanner is the kernels for one operator on one kind of device. Their range is the tiles.
type Scanner struct {
	op           *operator.Operator
	tile         int // in elements
	totals, scan *kernel.Def[args]
}

// Scanners makes those of some operators as they are needed. It is safe for concurrent use, and the zero value is ready.
type Scanners struct {
	mu   sync.Mutex
	made map[form]*Scanner
}

type form struct {
	op    *operator.Operator
	group int // or zero for Go
}

// On returns the scanner for a device.
func (s *Scanners) On(device *driver.Info, op *operator.Operator) *Scanner {
	f := form{op, pass.Group(device)}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.made == nil {
		s.made = map[form]*Scanner{}
	}
	switch {
	case s.made[f] != nil:
	case device.RunsGo:
		s.made[f] = inGo(op)
	default:
		s.made[f] = inGroups(op, f.group)
	}
	return s.made[f]
}

var (
	counters Scanners
	plus     = sync.OnceValue(func() *operator.Operator {
		op, _ := operator.Plus.On(reflect.TypeFor[int]()) // it applies to any number
		return op
	})
)

// Offsets adds the passes that replace each int of some scratch by the sum of those before it.
func Offsets(h *queue.Handler, counts port.Ref) {
	if c := pass.Open(h); c != nil {
		counters.On(c.Target.Info, plus()).Scan(h, counts, counts, counts.Len()/raw.Size[int](), true)
	}
}

type args struct {
	x         buffer.Reader[byte]
	out       buffer.Writer[byte]
	carries   buffer.Reader[byte] // for each tile, the total of it and of those before
	n         int
	exclusive bool
}

// Scan adds the passes that scan n elements of x into out, which may be the same.
func (s *Scanner) Scan(h *queue.Handler, x, out port.Ref, n int, exclusive bool) {
	tiles := pass.CeilDiv(n, s.tile)
	a := args{x: pass.Reader[byte](x), carries: pass.Reader[byte](x), n: n}
	if tiles > 1 {
		carries := pass.Scratch[byte](h, (tiles-1)*s.op.Size)
		a.out, a.carries = pass.Writer[byte](carries), pass.Reader[byte](carries)
		pass.Add(h, s.totals, queue.Range1(tiles-1), a)
		s.Scan(h, carries, carries, tiles-1, false)
	}
	a.out, a.exclusive = pass.Writer[byte](out), exclusive
	pass.Add(h, s.scan, queue.Range1(tiles), a)
}
