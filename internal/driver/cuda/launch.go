package cuda

import (
	"fmt"
	"iter"
	"slices"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/ffi"
	"github.com/sluice/sluice/internal/raw"
)

// An invocation is a launch as the driver takes it. It keeps its memory from one launch to the next.
type invocation struct {
	kernel        *kernel
	blocks, block [3]int
	words         []uint64 // the parameters, each from the start of a word
	starts        []int    // in words
	pointers      []uintptr
}

// bind makes v stand for a launch, which reports to a trap slot if it has a TrapArg.
func (v *invocation) bind(l *driver.Launch, slot *trapSlot) error {
	v.kernel, v.words, v.starts = l.Kernel.(*kernel), v.words[:0], v.starts[:0]
	v.blocks, v.block = [3]int{1, 1, 1}, [3]int{1, 1, 1}
	for d := range l.Dims {
		v.blocks[d], v.block[d] = l.Global[d]/l.Group[d], l.Group[d]
	}
	fits := true
	for i := range l.Args {
		switch arg := &l.Args[i]; {
		case arg.Kind == driver.ValueArg:
			fits = v.add(arg.Value) && fits
		case arg.Kind == driver.TrapArg:
			fits = v.addAddress(slot.claim) && v.addAddress(slot.address) && fits
		case arg.Kind == driver.LocalArg:
			fits = false
		case arg.Memory == nil:
			fits = v.addAddress(0) && fits
		default:
			fits = v.addAddress(arg.Memory.Native()) && fits
		}
	}
	var origin [3 * 8]byte
	if !fits || !v.add(origin[:]) || len(v.starts) != len(v.kernel.sizes) {
		return fmt.Errorf("kernel %q: the arguments do not suit parameters of %v bytes", v.kernel.name, v.kernel.sizes)
	}
	return nil
}

// add appends a parameter, and reports whether the kernel has one of that size there.
func (v *invocation) add(value []byte) bool {
	i, start, n := len(v.starts), len(v.words), (len(value)+7)/8
	v.starts, v.words = append(v.starts, start), slices.Grow(v.words, n)[:start+n]
	clear(v.words[start:])
	copy(raw.Bytes(v.words[start:]), value)
	return i < len(v.kernel.sizes) && v.kernel.sizes[i] == len(value)
}

func (v *invocation) addAddress(address uintptr) bool {
	i := len(v.starts)
	v.starts, v.words = append(v.starts, len(v.words)), append(v.words, uint64(address))
	return i < len(v.kernel.sizes) && v.kernel.sizes[i] == 8
}

// parameters returns the address of the list of their addresses.
func (v *invocation) parameters() uintptr {
	v.pointers = v.pointers[:0]
	for _, start := range v.starts {
		v.pointers = append(v.pointers, ffi.Addr(&v.words[start]))
	}
	return ffi.Addr(&v.pointers[0])
}

// grids yields those that cover the blocks, if none may be larger than most. Meanwhile the last parameter
// holds where the grid starts.
func (v *invocation) grids(most [3]int) iter.Seq[[3]int] {
	return func(yield func([3]int) bool) {
		origin := v.words[len(v.words)-3:]
		for z := 0; z < v.blocks[2]; z += most[2] {
			for y := 0; y < v.blocks[1]; y += most[1] {
				for x := 0; x < v.blocks[0]; x += most[0] {
					origin[0], origin[1], origin[2] = uint64(x), uint64(y), uint64(z)
					if !yield([3]int{min(v.blocks[0]-x, most[0]), min(v.blocks[1]-y, most[1]), min(v.blocks[2]-z, most[2])}) {
						return
					}
				}
			}
		}
	}
}

// launch enqueues a kernel.
func (l *lane) launch(launch *driver.Launch) error {
	var slot *trapSlot
	if hasTrap(launch) {
		var err error
		if slot, err = l.takeSlot(launch.Tag); err != nil {
			return err
		}
	}
	v := &l.invocation
	if err := v.bind(launch, slot); err != nil {
		return err
	}
	begun := false
	for grid := range v.grids(l.context.device.maxGrid) {
		err := l.context.quick(cuLaunchKernel, v.kernel.id, uintptr(grid[0]), uintptr(grid[1]), uintptr(grid[2]),
			uintptr(v.block[0]), uintptr(v.block[1]), uintptr(v.block[2]), 0, l.stream, v.parameters(), 0)
		if err != nil && begun {
			err = l.settle(lost(err)) // too late to fail as if nothing had been enqueued
		}
		if err != nil {
			return fmt.Errorf("kernel %q: %w", v.kernel.name, err)
		}
		begun = true
	}
	return nil
}

func hasTrap(l *driver.Launch) bool {
	for i := len(l.Args) - 1; i >= 0; i-- {
		if l.Args[i].Kind == driver.TrapArg {
			return true
		}
	}
	return false
}
