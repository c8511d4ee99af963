//go:build (amd64 || arm64) && !hostonly

package ffi

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// Open loads a library, for good.
func Open(path string) (uintptr, error) {
	library, err := windows.LoadLibrary(path)
	return uintptr(library), err
}

// OpenInstalled loads a library of the system's by its name, and does not look in the working directory.
func OpenInstalled(name string) (uintptr, error) {
	library, err := windows.LoadLibraryEx(name, 0, windows.LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
	return uintptr(library), err
}

// Loaded reports false: on Windows a symbol belongs to its library.
func Loaded(string) (library uintptr, ok bool) { return 0, false }

// Symbol returns the address of a function.
func Symbol(library uintptr, name string) (uintptr, error) {
	return windows.GetProcAddress(windows.Handle(library), name)
}

func call(function uintptr, args []uintptr) uintptr {
	result, _, _ := syscall.SyscallN(function, args...)
	return result
}
