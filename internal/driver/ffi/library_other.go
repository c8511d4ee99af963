//go:build !(linux || darwin || windows) || android || ios || !(amd64 || arm64) || hostonly

package ffi

import "errors"

// Open returns [errors.ErrUnsupported].
func Open(string) (uintptr, error) { return 0, errors.ErrUnsupported }

// OpenInstalled returns [errors.ErrUnsupported].
func OpenInstalled(string) (uintptr, error) { return 0, errors.ErrUnsupported }

// Loaded reports false.
func Loaded(string) (library uintptr, ok bool) { return 0, false }

// Symbol returns [errors.ErrUnsupported].
func Symbol(uintptr, string) (uintptr, error) { return 0, errors.ErrUnsupported }

func call(uintptr, []uintptr) uintptr { panic("ffi: call without a library") }
