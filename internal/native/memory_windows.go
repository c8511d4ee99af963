package native

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/windows"
)

// executable returns a copy of some code in pages that can be run, and no longer written.
func executable(code []byte) ([]byte, error) {
	size := uintptr(len(code))
	start, err := windows.VirtualAlloc(0, size, windows.MEM_COMMIT|windows.MEM_RESERVE, windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	pages := unsafe.Slice(*(**byte)(unsafe.Pointer(&start)), size)
	copy(pages, code)
	if err := windows.VirtualProtect(start, size, windows.PAGE_EXECUTE_READ, new(uint32)); err != nil {
		return nil, errors.Join(err, windows.VirtualFree(start, 0, windows.MEM_RELEASE))
	}
	return pages, nil
}
