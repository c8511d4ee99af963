package opencl

import (
	"bytes"
	"math"
	"math/bits"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/ffi"
)

// maxPattern is the longest pattern that OpenCL fills with. It also wants a
// length that is a power of two, and an offset that is a multiple of it.
const maxPattern = 128

// maxFillEnd is as far into a buffer as OpenCL is asked to fill. Beyond it, NVIDIA's
// driver writes to the wrong address.
const maxFillEnd = math.MaxInt32

func (l *lane) Fill(dst driver.Memory, s driver.Span, pattern []byte) error {
	buffer := dst.Native()
	// Of the lengths that will do, the one nearest to a word is the fastest.
	for n := min(4, len(pattern)); n > 0; n /= 2 {
		if fillable(s.Lo, n) && len(pattern)%n == 0 && bytes.Equal(pattern[n:], pattern[:len(pattern)-n]) {
			return l.fillAligned(buffer, s.Lo, s.Len(), pattern[:n])
		}
	}
	if fillable(s.Lo, len(pattern)) {
		return l.fillAligned(buffer, s.Lo, s.Len(), pattern)
	}
	return l.settle(l.fillByDoubling(buffer, s, pattern))
}

func fillable(offset, n int) bool { return n <= maxPattern && n&(n-1) == 0 && offset%n == 0 }

func (l *lane) fillAligned(buffer uintptr, offset, size int, pattern []byte) error {
	if offset+size > maxFillEnd {
		return l.settle(l.fillFar(buffer, driver.Span{Lo: offset, Hi: offset + size}, pattern))
	}
	n := copy(l.pattern[:], pattern)
	return clEnqueueFillBuffer.call(l.queue, buffer, ffi.Addr(&l.pattern), uintptr(n), uintptr(offset), uintptr(size), 0, 0, 0)
}

// fillFar fills the lane's scratch, and copies from there.
func (l *lane) fillFar(buffer uintptr, s driver.Span, pattern []byte) error {
	if err := l.needScratch(); err != nil {
		return err
	}
	done := min(s.Len(), scratchSize)
	if err := l.fillAligned(l.scratch.id, 0, done, pattern); err != nil {
		return err
	}
	if err := l.copyBytes(buffer, s.Lo, l.scratch.id, 0, done); err != nil {
		return err
	}
	return l.repeat(buffer, s, done)
}

// fillByDoubling writes the pattern once and copies it over the rest. It
// writes by small fills, because only they neither block nor keep host memory.
func (l *lane) fillByDoubling(buffer uintptr, s driver.Span, pattern []byte) error {
	done := 0
	for done < len(pattern) {
		fits := 1 << (bits.Len(uint(len(pattern)-done)) - 1)
		n := 1 << bits.TrailingZeros(uint((s.Lo+done)|fits|maxPattern))
		if err := l.fillAligned(buffer, s.Lo+done, n, pattern[done:done+n]); err != nil {
			return err
		}
		done += n
	}
	return l.repeat(buffer, s, done)
}

// repeat copies the bytes at the start of a span, which are done, over the rest.
func (l *lane) repeat(buffer uintptr, s driver.Span, done int) error {
	for ; done < s.Len(); done *= 2 {
		if err := l.copyBytes(buffer, s.Lo+done, buffer, s.Lo, min(done, s.Len()-done)); err != nil {
			return err
		}
	}
	return nil
}
