// Package raw converts between typed memory and bytes. It holds the unsafe
// code that the other packages need, and the check that makes it sound: only
// types without pointers are ever written as bytes.
package raw

import (
	"fmt"
	"reflect"
	"unsafe"
)

// Alloc returns size zero bytes, aligned for any type.
func Alloc(size int) []byte {
	return Bytes(make([]uint64, (size+7)/8))[:size:size]
}

// Size returns the bytes in one T.
func Size[T any]() int {
	var v T
	return int(unsafe.Sizeof(v))
}

// Bytes returns the memory of s.
func Bytes[T any](s []T) []byte {
	return recast[byte](unsafe.Pointer(unsafe.SliceData(s)), len(s)*int(unsafe.Sizeof(s[0])))
}

// BytesOf returns the memory of *p.
func BytesOf[T any](p *T) []byte { return recast[byte](unsafe.Pointer(p), int(unsafe.Sizeof(*p))) }

// Slice returns b, which is aligned for T, as elements. T has passed [Check].
func Slice[T any](b []byte) (s []T) {
	return recast[T](unsafe.Pointer(unsafe.SliceData(b)), len(b)/max(int(unsafe.Sizeof(s[0])), 1))
}

// recast is unsafe.Slice without its checks, which memory that exists cannot fail, and
// which would be most of the cost of a kernel's access to a buffer.
func recast[T any](data unsafe.Pointer, n int) []T {
	return *(*[]T)(unsafe.Pointer(&header{data, n, n}))
}

type header struct {
	data     unsafe.Pointer
	len, cap int
}

// Address returns that of the first byte of b.
func Address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// At returns the field of type F at an offset in the memory of a struct.
func At[F any](b []byte, offset int) *F { return (*F)(unsafe.Pointer(&b[offset])) }

// Check returns an error unless values of type t can be moved as bytes.
func Check(t reflect.Type) error {
	if t.Size() == 0 {
		return fmt.Errorf("type %v has no size", t)
	}
	if p := pointerIn(t); p != nil {
		return fmt.Errorf("type %v holds a Go pointer (%v), which no device can follow", t, p)
	}
	return nil
}

// pointerIn returns a part of t that is or holds a pointer, or nil.
func pointerIn(t reflect.Type) reflect.Type {
	switch k := t.Kind(); {
	case k >= reflect.Bool && k <= reflect.Complex128:
		return nil
	case k == reflect.Array:
		return pointerIn(t.Elem())
	case k == reflect.Struct:
		for i := range t.NumField() {
			if p := pointerIn(t.Field(i).Type); p != nil {
				return p
			}
		}
		return nil
	}
	return t
}
