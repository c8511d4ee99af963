package opencl

import (
	"bytes"
	"fmt"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/ffi"
	"github.com/sluice/sluice/internal/raw"
)

type kernel struct {
	id    uintptr
	name  string
	info  driver.KernelInfo
	bound []binding // by parameter

	variants map[variant]bool // those launched so far
	last     variant
}

// A binding is what a parameter was last set to. The zero binding matches nothing.
type binding struct {
	size   int
	value  []byte // empty for local memory
	serial uint64 // of the memory, if value is a cl_mem
}

func (k *kernel) Info() *driver.KernelInfo { return &k.info }
func (k *kernel) Release() error           { return clReleaseKernel.call(k.id) }

// bind sets the arguments, and reports whether one of them is a TrapArg.
func (k *kernel) bind(args []driver.Arg, l *lane) (traps bool, err error) {
	next := 0
	for i := range args {
		switch arg := &args[i]; arg.Kind {
		case driver.ValueArg:
			err = k.set(next, len(arg.Value), arg.Value, 0)
		case driver.MemoryArg:
			m, _ := arg.Memory.(*memory)
			err = k.setMemory(next, m)
		case driver.LocalArg:
			err = k.set(next, arg.Size, nil, 0)
		case driver.TrapArg:
			traps, err = true, k.setTrap(next, l)
			next++
		}
		if err != nil {
			return false, fmt.Errorf("kernel %q, argument %d: %w", k.name, i, err)
		}
		next++
	}
	if next != len(k.bound) {
		return false, fmt.Errorf("kernel %q has %d parameters, and was given %d", k.name, len(k.bound), next)
	}
	return traps, nil
}

func (k *kernel) setTrap(i int, l *lane) error {
	if err := l.reserveSlot(); err != nil {
		return err
	}
	if err := k.setMemory(i, l.batch.table.device); err != nil {
		return err
	}
	slot := uint32(l.batch.hi * driver.TrapWords)
	return k.set(i+1, wordSize, raw.BytesOf(&slot), 0)
}

func (k *kernel) setMemory(i int, m *memory) error {
	var id uintptr
	var serial uint64
	if m != nil {
		if i < len(k.bound) && k.bound[i].size > 0 && k.bound[i].serial == m.serial {
			return nil
		}
		id, serial = m.id, m.serial
	}
	return k.set(i, raw.Size[uintptr](), raw.BytesOf(&id), serial)
}

// set sets a parameter, unless it has that value already.
func (k *kernel) set(i, size int, value []byte, serial uint64) error {
	if i >= len(k.bound) {
		return nil // bind reports the count
	}
	b := &k.bound[i]
	if size > 0 && b.size == size && b.serial == serial && serial == 0 && bytes.Equal(b.value, value) {
		return nil
	}
	b.size, b.serial, b.value = size, serial, append(b.value[:0], value...)
	var pointer uintptr
	if len(value) > 0 {
		pointer = ffi.Addr(&b.value[0])
	}
	err := clSetKernelArg.call(k.id, uintptr(i), uintptr(size), pointer)
	if err != nil {
		b.size = 0
	}
	return err
}

// A variant is a shape of launch for which a driver may compile the kernel
// again. PoCL does so for each group size, and for small and large grids.
type variant struct {
	group [3]int
	large bool
}

// isNew reports whether launch is the first of its variant.
func (k *kernel) isNew(launch *driver.Launch) bool {
	const largeGrid = 65535
	v := variant{launch.Group, max(launch.Global[0], launch.Global[1], launch.Global[2]) >= largeGrid}
	if v == k.last {
		return false
	}
	known := k.variants[v]
	k.last, k.variants[v] = v, true
	return !known
}
