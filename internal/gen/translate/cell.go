package translate

import (
	"go/types"
	"slices"

	"github.com/sluice/sluice/internal/kir"
)

// A cell is a place in memory that holds a reference, as a field of a struct may, with
// the number of the memory that the reference leads to.
type cell struct {
	operand
	number *kir.Instr
}

func (t *translator) loadReference(from operand) operand {
	parts := make([]*kir.Instr, referenceParts(from.typ))
	for i := range parts {
		parts[i] = t.scalar(t.part(from, intType, i*sizeOf(intType)))
	}
	// The builder may have answered with a value that it already had.
	if _, known := t.assigned[parts[0]]; parts[0].Op == kir.Load && !known {
		t.assigned[parts[0]], t.loads = nil, append(t.loads, cell{from, parts[0]})
	}
	return direct(from.typ, parts...)
}

func (t *translator) storeReference(to, reference operand) {
	for i, part := range reference.parts {
		place := t.part(to, intType, i*sizeOf(intType))
		t.access(kir.Instr{Op: kir.Store, Args: []*kir.Instr{place.parts[1], part}}, place.parts[0])
	}
	t.stores = append(t.stores, cell{to, reference.parts[0]})
}

// mayBe reports whether two cells could be the same, if they are in one memory. Telling
// them apart lets a struct hold both a slice that is read-only and one that is written.
func (c cell) mayBe(other cell) bool {
	i, j := c.parts[1], other.parts[1]
	return (i == j || i.Op != kir.Const || j.Op != kir.Const) &&
		(c.field == other.field || c.field == "" || other.field == "") &&
		types.IdenticalIgnoreTags(c.typ.Underlying(), other.typ.Underlying())
}

// link assigns to each load of a reference all that is ever stored in its cell. A cell may
// itself be reached through a reference that was loaded, so it repeats until it learns nothing.
func (t *translator) link() {
	for learnt := true; learnt; {
		learnt = false
		stores := make(map[int64][]cell)
		for _, store := range t.stores {
			for _, m := range t.targets(store.parts[0]) {
				stores[m] = append(stores[m], store)
			}
		}
		for _, load := range t.loads {
			for _, m := range t.targets(load.parts[0]) {
				for _, store := range stores[m] {
					if load.mayBe(store) && !slices.Contains(t.assigned[load.number], store.number) {
						t.assigned[load.number], learnt = append(t.assigned[load.number], store.number), true
					}
				}
			}
		}
	}
}

// keptInMemory reports whether memory from before a loop can hold a reference to a variable of the loop.
func (t *translator) keptInMemory(d declaration) bool {
	return slices.ContainsFunc(t.stores, func(store cell) bool {
		return slices.Contains(t.targets(store.number), d.memory) &&
			slices.ContainsFunc(t.targets(store.parts[0]), func(m int64) bool { return m < d.older })
	})
}
