//go:build amd64 || arm64

package opencl

import (
	"syscall"

	"golang.org/x/sys/windows"
)

func openDefault() (uintptr, error) {
	library, err := windows.LoadLibraryEx("OpenCL.dll", 0, windows.LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
	return uintptr(library), err
}

func open(path string) (uintptr, error) {
	library, err := windows.LoadLibrary(path)
	return uintptr(library), err
}

func symbol(library uintptr, name string) (uintptr, error) {
	return windows.GetProcAddress(windows.Handle(library), name)
}

func callC(fn uintptr, args []uintptr) uintptr {
	result, _, _ := syscall.SyscallN(fn, args...)
	return result
}
