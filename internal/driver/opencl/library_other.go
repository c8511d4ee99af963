//go:build !(linux || darwin || windows) || android || ios || !(amd64 || arm64)

package opencl

func openDefault() (uintptr, error) { return 0, errUnsupported }

func open(string) (uintptr, error) { return 0, errUnsupported }

func symbol(uintptr, string) (uintptr, error) { return 0, errUnsupported }

func callC(uintptr, []uintptr) uintptr { panic("opencl: call without a library") }
