//go:build (linux || darwin) && !android && !ios && (amd64 || arm64) && !hostonly

package ffi

import "github.com/ebitengine/purego"

// Open loads a library, for good.
func Open(path string) (uintptr, error) {
	return purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

// OpenInstalled loads a library of the system's by its name.
func OpenInstalled(name string) (uintptr, error) { return Open(name) }

// Loaded returns a library that stands for all in the process, if one of them has a symbol.
func Loaded(symbol string) (library uintptr, ok bool) {
	_, err := Symbol(purego.RTLD_DEFAULT, symbol)
	return purego.RTLD_DEFAULT, err == nil
}

// Symbol returns the address of a function.
func Symbol(library uintptr, name string) (uintptr, error) { return purego.Dlsym(library, name) }

func call(function uintptr, args []uintptr) uintptr {
	result, _, _ := purego.SyscallN(function, args...)
	return result
}
