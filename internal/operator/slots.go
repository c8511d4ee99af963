package operator

import (
	"sync"

	"github.com/sluice/sluice/internal/compiled"
	"github.com/sluice/sluice/internal/emit/cpu"
	"github.com/sluice/sluice/internal/raw"
)

// A Source returns the values of some neighbouring items of a row. It may put them in spare,
// which has just enough room.
type Source func(c *compiled.Call, spare []byte, x, y, z int) []byte

// Portable returns the portable Go of a kernel whose items each give one value to its one
// reducer. That combines them in the order of package cpu, as its machine code does.
func (o *Operator) Portable(source Source) func(*compiled.Call, compiled.Tile) error {
	memory := sync.Pool{New: func() any { return new(raw.Alloc(2 * cpu.Slots * o.Size)) }}
	return func(c *compiled.Call, t compiled.Tile) error {
		both := memory.Get().(*[]byte)
		defer memory.Put(both)
		used := (min(t.X.Hi-t.X.Lo, cpu.Slots) + 31) &^ 31
		slots, spare := o.Values(*both).Slice(0, used), (*both)[cpu.Slots*o.Size:]
		slots.Clear()
		for y := t.Y.Lo; y < t.Y.Hi; y++ {
			for x := t.X.Lo; x < t.X.Hi; x += cpu.Slots {
				slots.Merge(o.Values(source(c, spare[:min(t.X.Hi-x, cpu.Slots)*o.Size], x, y, t.Z)))
			}
		}
		for _, width := range [...]int{32, 8, 1} {
			for at := width; at < used; at += width {
				slots.Merge(slots.Slice(at, width))
			}
			used = width
		}
		copy(c.Cells[0].Values[o.Size:], slots.value(0))
		return nil
	}
}
