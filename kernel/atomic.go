package kernel

import (
	"math"
	"sync/atomic"

	"github.com/sluice/sluice/internal/raw"
)

// AtomicAdd adds x to *p atomically, and returns the old value. In a Go kernel, p
// leads into a buffer or to a variable of the work-group. Items add in any order,
// so the last bits of a sum can differ from run to run.
func AtomicAdd[T ~float32 | ~float64](p *T, x T) (old T) {
	return update(p, func(old T) T { return old + x })
}

// AtomicMin is like [AtomicAdd], and sets *p to min(*p, x). As in the built-in
// function, a NaN wins, and -0 is less than 0.
func AtomicMin[T ~float32 | ~float64](p *T, x T) (old T) {
	return update(p, func(old T) T { return min(old, x) })
}

// AtomicMax is like [AtomicMin], and sets *p to max(*p, x).
func AtomicMax[T ~float32 | ~float64](p *T, x T) (old T) {
	return update(p, func(old T) T { return max(old, x) })
}

// update applies a function to *p atomically, and returns the old value.
func update[T ~float32 | ~float64](p *T, change func(T) T) T {
	for {
		if old, done := tryUpdate(raw.BytesOf(p), change); done {
			return old
		}
	}
}

// tryUpdate fails if another goroutine changes the float meanwhile. It compares bits, since a NaN equals nothing.
func tryUpdate[T ~float32 | ~float64](float []byte, change func(T) T) (old T, done bool) {
	if len(float) == 4 {
		word := raw.At[uint32](float, 0)
		bits := atomic.LoadUint32(word)
		old = T(math.Float32frombits(bits))
		next := math.Float32bits(float32(change(old)))
		return old, next == bits || atomic.CompareAndSwapUint32(word, bits, next)
	}
	word := raw.At[uint64](float, 0)
	bits := atomic.LoadUint64(word)
	old = T(math.Float64frombits(bits))
	next := math.Float64bits(float64(change(old)))
	return old, next == bits || atomic.CompareAndSwapUint64(word, bits, next)
}
