package amd64

import (
	"github.com/sluice/sluice/internal/emit/spmd"
	"github.com/sluice/sluice/internal/kir"
)

// An ordinary store first reads its cache line from memory. A streaming store of a whole line does not, and
// bypasses the cache. Other cores may see it late, so the code has a fence wherever it returns to Go.

// streamed returns the memories that are worth writing in that way: those that are never read.
func streamed(plan *spmd.Plan) map[*kir.Memory]bool {
	found := make(map[*kir.Memory]bool)
	for _, m := range plan.Args {
		reads := func(in *kir.Instr) bool { return in.Mem == m && (in.Op == kir.Load || in.Op.Atomic()) }
		if plan.Streams && m.Space.Global() && m.Writable() && !kir.Contains(plan.Body, reads) {
			found[m] = true
		}
	}
	return found
}

// stream stores consecutive vectors, with streaming stores if they start a cache line.
func (c *compiler) stream(m mem, x []reg) {
	all := func(f *form) {
		for i, r := range x {
			c.write(f, m.plus(i*c.vectorSize()), r)
		}
	}
	unaligned, end := c.newLabel(), c.newLabel()
	c.emit(inst{form: test[0], a: c.read(lea, m), b: c.immediate(cacheLine - 1)})
	c.jumpIf(notEqual, unaligned)
	all(vsaveStream)
	c.jump(end)
	c.place(unaligned)
	all(vsave)
	c.place(end)
}
