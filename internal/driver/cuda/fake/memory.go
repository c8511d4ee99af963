package fake

import (
	"bytes"
	"slices"
	"sort"

	"github.com/sluice/sluice/internal/driver/ffi"
	"github.com/sluice/sluice/internal/raw"
)

// An allocation is memory that the device can reach. No address is used twice.
type allocation struct {
	uses
	address uintptr
	data    []byte
	pinned  bool
}

var memoryFunctions = []function{
	{"cuMemAlloc_v2", currentContext, func(l *Library, a args) Status {
		if size := int(a[1]); size == 0 || size > l.Memory-l.allocated {
			return OutOfMemory
		}
		l.allocated += int(a[1])
		return put(a[0], l.allocate(int(a[1]), false).address)
	}},
	{"cuMemFree_v2", currentContext, func(l *Library, a args) Status {
		return l.free(func(m *allocation) bool { return !m.pinned && m.address == a[0] })
	}},
	{"cuMemHostAlloc", currentContext, func(l *Library, a args) Status {
		return put(a[0], ffi.Addr(&l.allocate(int(a[1]), true).data[0]))
	}},
	{"cuMemHostGetDevicePointer_v2", currentContext, func(l *Library, a args) Status {
		if i := slices.IndexFunc(l.allocations, pinnedAt(a[1])); i >= 0 {
			return put(a[0], l.allocations[i].address)
		}
		return l.violate(InvalidValue, "%#x is not pinned", a[1])
	}},
	{"cuMemFreeHost", currentContext, func(l *Library, a args) Status { return l.free(pinnedAt(a[0])) }},
	{"cuMemcpyHtoDAsync_v2", currentContext, func(l *Library, a args) Status {
		host := ffi.Bytes(a[1], int(a[2]))
		return l.access(a[3], a[0], len(host), func(there []byte) { copy(there, host) })
	}},
	{"cuMemcpyDtoHAsync_v2", currentContext, func(l *Library, a args) Status {
		host := ffi.Bytes(a[0], int(a[2]))
		return l.access(a[3], a[1], len(host), func(there []byte) { copy(host, there) })
	}},
	{"cuMemcpyDtoDAsync_v2", currentContext, func(l *Library, a args) Status {
		return l.copy(a[3], side{Address: a[0]}, side{Address: a[1]}, [3]int{int(a[2]), 1, 1})
	}},
	{"cuMemcpy3DAsync_v2", currentContext, (*Library).copy3D},
	{"cuMemsetD8Async", currentContext, set[uint8]},
	{"cuMemsetD16Async", currentContext, set[uint16]},
	{"cuMemsetD32Async", currentContext, set[uint32]},
}

func pinnedAt(host uintptr) func(*allocation) bool {
	return func(m *allocation) bool { return m.pinned && ffi.Addr(&m.data[0]) == host }
}

func (l *Library) allocate(size int, pinned bool) *allocation {
	const first, apart = 0x7a5 << 52, 32 // so that no number that a test passes is also an address
	l.handles++
	m := &allocation{address: first + l.handles<<apart, data: raw.Alloc(size), pinned: pinned}
	for n := copy(m.data, []byte{0xdb}); n < size; n *= 2 {
		copy(m.data[n:], m.data[:n])
	}
	l.allocations = append(l.allocations, m)
	return m
}

func (l *Library) free(is func(*allocation) bool) Status {
	i := slices.IndexFunc(l.allocations, is)
	if i < 0 {
		return l.violate(InvalidValue, "memory is freed that is not allocated")
	}
	m := l.allocations[i]
	if m.uses > 0 {
		l.violate(success, "%d bytes are freed while queued work needs them", len(m.data))
	}
	if l.allocations = slices.Delete(l.allocations, i, i+1); !m.pinned {
		l.allocated -= len(m.data)
	}
	return success
}

// holder returns the allocation that holds some bytes, or nil.
func (l *Library) holder(address uintptr, size int) *allocation {
	i := sort.Search(len(l.allocations), func(i int) bool { return l.allocations[i].address > address }) - 1
	if i < 0 || int(address-l.allocations[i].address)+size > len(l.allocations[i].data) {
		return nil
	}
	return l.allocations[i]
}

// access queues some work on bytes of the device's.
func (l *Library) access(stream, address uintptr, size int, work func([]byte)) Status {
	m := l.holder(address, size)
	if m == nil {
		return l.violate(InvalidValue, "%d bytes at %#x are not all allocated", size, address)
	}
	return l.enqueue(stream, func() { work(m.data[address-m.address:][:size]) }, m)
}

func set[T uint8 | uint16 | uint32](l *Library, a args) Status {
	value, size := T(a[1]), raw.Size[T]()
	if int(a[0])%size != 0 {
		return l.violate(InvalidValue, "%#x is not aligned for a memset of %T", a[0], value)
	}
	return l.access(a[3], a[0], int(a[2])*size, func(there []byte) { copy(there, bytes.Repeat(raw.BytesOf(&value), int(a[2]))) })
}

// A side is one half of a CUDA_MEMCPY3D.
type side struct {
	X, Y, Z, Level                 uintptr
	MemoryType                     uint32
	Host, Address, Array, Reserved uintptr
	Pitch, Height                  int
}

func (l *Library) copy3D(a args) Status {
	box := read[struct {
		Src, Dst side
		Size     [3]int
	}](a[0])
	for _, s := range []side{box.Src, box.Dst} {
		if s != (side{MemoryType: 2, Address: s.Address, Pitch: s.Pitch, Height: s.Height}) ||
			s.Pitch < box.Size[0] || s.Pitch > l.MaxPitch || s.Height < box.Size[1] {
			return l.violate(InvalidValue, "cannot copy %v with %+v", box.Size, s)
		}
	}
	return l.copy(a[1], box.Dst, box.Src, box.Size)
}

func (l *Library) copy(stream uintptr, dst, src side, size [3]int) Status {
	offset := func(s side, y, z int) int { return (z*s.Height + y) * s.Pitch }
	holder := func(s side) *allocation { return l.holder(s.Address, offset(s, size[1]-1, size[2]-1)+size[0]) }
	to, from := holder(dst), holder(src)
	if to == nil || from == nil {
		return l.violate(InvalidValue, "a copy of %v leaves its allocation", size)
	}
	return l.enqueue(stream, func() {
		for z := range size[2] {
			for y := range size[1] {
				copy(to.data[dst.Address-to.address:][offset(dst, y, z):], from.data[src.Address-from.address:][offset(src, y, z):][:size[0]])
			}
		}
	}, to, from)
}
