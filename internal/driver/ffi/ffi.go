// Package ffi loads shared libraries and calls their C functions, without cgo.
package ffi

import (
	"sync"
	"unsafe"
)

// sink is never set, but the compiler cannot know that.
var sink struct {
	open bool
	p    unsafe.Pointer
}

// Addr returns p as an argument for C. It makes the compiler put *p on the
// heap, which unlike a stack never moves. The result does not keep *p alive:
// the caller uses *p, or runtime.KeepAlive, once C is done with it.
func Addr[T any](p *T) uintptr {
	if sink.open {
		sink.p = unsafe.Pointer(p)
	}
	return uintptr(unsafe.Pointer(p))
}

// SizeOf is C's sizeof.
func SizeOf[T any]() uintptr {
	var v T
	return unsafe.Sizeof(v)
}

// Bytes returns memory that C owns. Go 1.26 cannot compile a copy from it once it is inlined.
//
//go:noinline
func Bytes(address uintptr, size int) []byte {
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size)
}

// String returns a copy of s that ends in a zero byte.
func String(s string) *byte { return &append([]byte(s), 0)[0] }

// A frame holds the arguments of one call. purego moves its argument list to
// the heap, so reusing one is what keeps a call from allocating.
type frame [MaxArgs]uintptr

// MaxArgs is the most arguments that a call can have.
const MaxArgs = 13

var frames = sync.Pool{New: func() any { return new(frame) }}

// Call calls a function whose arguments and result are integers or pointers. Go pointers come from [Addr].
func Call(function uintptr, args ...uintptr) uintptr {
	f := frames.Get().(*frame)
	result := call(function, f[:copy(f[:], args)])
	frames.Put(f)
	return result
}
