package amd64

import "github.com/sluice/sluice/internal/kir"

// The processor fetches ahead by itself, but not past the end of a page, and not while a gang
// computes. So a gang asks for what a later one will load, a page ahead of each of its streams.
const (
	prefetchDistance = 4096
	cacheLine        = 64
)

// streams adds the loads of a gang that are worth fetching ahead of, if they turn out consecutive:
// the first from each buffer, and one that is alone in a loop. A loop with more, as in a product of
// matrices, is mostly working from the cache.
func streams(list []*kir.Instr, seen map[*kir.Memory]bool, found map[*kir.Instr]bool) {
	loadsGlobal := func(in *kir.Instr) bool { return in.Op == kir.Load && in.Mem.Space.Global() }
	for _, in := range list {
		switch {
		case loadsGlobal(in):
			found[in], seen[in.Mem] = !seen[in.Mem], true
		case in.Op.Repeats():
			var loads []*kir.Instr
			for inner := range kir.Walk(in.Body) {
				if loadsGlobal(inner) {
					loads = append(loads, inner)
				}
			}
			if len(loads) == 1 {
				found[loads[0]] = true
			}
		default:
			streams(in.Body, seen, found)
			streams(in.Else, seen, found)
		}
	}
}

// prefetch asks for the memory ahead of some bytes that a load is about to read. It cannot fault.
func (c *compiler) prefetch(load *kir.Instr, m mem, bytes int) {
	for at := 0; at < bytes && c.gang.streams[load]; at += cacheLine {
		c.emit(inst{form: prefetch, mem: m.plus(at + prefetchDistance)})
	}
}
