// Package scan finds prefix sums, with any associative operator.
//
// It cuts the input into tiles, finds the total of each, scans those totals in the same way, and
// then scans each tile after the total of those before it. That reads the input twice. A single pass
// that looked back at its neighbours would combine floats in an order that varies from run to run.
package scan

import (
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction/internal/operator"
)

// A Scanner is the kernels for one operator on one kind of device. Their range is the tiles.
type Scanner struct {
	op           *operator.Operator
	tile         int // in elements
	totals, scan *kernel.Def[args]
}

// New returns the scanner whose work-groups have at most so many items, which is a power of two.
// For zero it returns the one for devices that run Go.
func New(op *operator.Operator, group int) *Scanner {
	if group == 0 {
		return inGo(op)
	}
	return inGroups(op, group)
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
