package cuda

import (
	"bytes"
	"encoding/binary"
	"runtime"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/ffi"
)

// A side is one half of a CUDA_MEMCPY3D.
type side struct {
	_             [4]uintptr // an origin and a level of detail
	memoryType    uint32
	_             uintptr // a host address
	address       uintptr
	_             [2]uintptr // an array, and a reserved word
	pitch, height int
}

type memcpy3D struct {
	src, dst side
	size     [3]int
}

func start(p driver.Place) uintptr { return p.Memory.Native() + uintptr(p.Offset) }

func (l *lane) Copy(dst, src driver.Place, size [3]int) error {
	return l.settle(l.context.within(func() error { return l.copy(dst, src, size) }))
}

// copy takes a box apart until the driver can describe it: that needs rows within its largest pitch, and slices
// that are a whole number of rows apart.
func (l *lane) copy(dst, src driver.Place, size [3]int) error {
	d := l.context.device
	rows := func(p driver.Place) bool { return size[0] <= p.RowPitch && p.RowPitch <= d.maxPitch }
	slices := func(p driver.Place) bool { return p.SlicePitch%p.RowPitch == 0 && p.SlicePitch/p.RowPitch >= size[1] }
	switch {
	case size[1] == 1 && size[2] == 1:
		return d.call(cuMemcpyDtoDAsync, start(dst), start(src), uintptr(size[0]), l.stream)
	case size[1] == 1:
		dst.RowPitch, src.RowPitch = dst.SlicePitch, src.SlicePitch
		return l.copy(dst, src, [3]int{size[0], size[2], 1})
	case rows(dst) && rows(src) && (size[2] == 1 || slices(dst) && slices(src)):
		box := &memcpy3D{sideOf(src, size), sideOf(dst, size), size}
		defer runtime.KeepAlive(box)
		return d.call(cuMemcpy3DAsync, ffi.Addr(box), l.stream)
	}
	n, part, dstStep, srcStep := size[2], [3]int{size[0], size[1], 1}, dst.SlicePitch, src.SlicePitch
	if n == 1 {
		n, part, dstStep, srcStep = size[1], [3]int{size[0], 1, 1}, dst.RowPitch, src.RowPitch
	}
	for range n {
		if err := l.copy(dst, src, part); err != nil {
			return err
		}
		dst.Offset, src.Offset = dst.Offset+dstStep, src.Offset+srcStep
	}
	return nil
}

func sideOf(p driver.Place, size [3]int) side {
	const onDevice = 2
	s := side{memoryType: onDevice, address: start(p), pitch: p.RowPitch, height: size[1]}
	if size[2] > 1 {
		s.height = p.SlicePitch / p.RowPitch
	}
	return s
}

var memsets = [...]proc{1: cuMemsetD8Async, 2: cuMemsetD16Async, 4: cuMemsetD32Async}

// Fill sets a pattern that repeats within a word. It writes any other once, which waits for the lane, and
// then doubles what is there.
func (l *lane) Fill(dst driver.Memory, span driver.Span, pattern []byte) error {
	address := dst.Native() + uintptr(span.Lo)
	for _, width := range [...]int{1, 2, 4} {
		if len(pattern)%width == 0 && address%uintptr(width) == 0 && bytes.Equal(pattern[width:], pattern[:len(pattern)-width]) {
			var word [4]byte
			copy(word[:], pattern[:width])
			return l.context.call(memsets[width], address, uintptr(binary.LittleEndian.Uint32(word[:])), uintptr(span.Len()/width), l.stream)
		}
	}
	return l.settle(l.context.within(func() error {
		seed := bytes.Repeat(pattern, max(min(span.Len(), 16<<10)/len(pattern), 1))
		err := l.Write(&memory{address: address}, seed, []driver.Span{{Hi: len(seed)}})
		for done := len(seed); err == nil && done < span.Len(); done *= 2 {
			err = l.context.device.call(cuMemcpyDtoDAsync, address+uintptr(done), address, uintptr(min(done, span.Len()-done)), l.stream)
		}
		return err
	}))
}
