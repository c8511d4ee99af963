package host

import (
	"fmt"
	"runtime"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/raw"
)

const (
	// probeFrom is the least size for which asking the system costs little beside the memory itself.
	probeFrom = 1 << 20
	// arenas is what the Go runtime may map beyond an allocation, to round and align it.
	arenas = 128 << 20
)

// Alloc returns size zero bytes.
func Alloc(size int) (*Memory, error) {
	if err := CheckRoom(size); err != nil {
		return nil, err
	}
	return &Memory{Bytes: raw.Alloc(size)}, nil
}

// CheckRoom returns an error if an allocation of some size would be refused. The Go runtime
// would end the process for that, so this asks the system first.
func CheckRoom(size int) error {
	if limit := info().MaxAlloc; int64(size) > limit {
		return fmt.Errorf("%w: %d bytes wanted, and the host has %d", driver.ErrOutOfMemory, size, limit)
	}
	if size >= probeFrom && !canMap(size+arenas) && !heapHasRoom(size) {
		return fmt.Errorf("%w: the system will not give this process %d more bytes", driver.ErrOutOfMemory, size)
	}
	return nil
}

// heapHasRoom reports whether the heap has that much free, once its garbage is collected.
func heapHasRoom(size int) bool {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapIdle >= uint64(size)
}
