package opencl

import "unsafe"

// sink is never set, but the compiler cannot know that.
var sink struct {
	open bool
	p    unsafe.Pointer
}

// addr returns p as an argument for C. It makes the compiler put *p on the
// heap, which unlike a stack never moves. The result does not keep *p alive:
// the caller uses *p, or runtime.KeepAlive, once the driver is done with it.
func addr[T any](p *T) uintptr {
	if sink.open {
		sink.p = unsafe.Pointer(p)
	}
	return uintptr(unsafe.Pointer(p))
}

func sizeOf[T any]() uintptr {
	var v T
	return unsafe.Sizeof(v)
}

// foreign returns memory that the driver owns.
func foreign(address uintptr, size int) []byte {
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size)
}
