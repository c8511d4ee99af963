//go:build (linux || darwin) && !android && !ios && (amd64 || arm64)

package opencl

import (
	"runtime"

	"github.com/ebitengine/purego"
)

// openDefault opens the system's library, unless the process has OpenCL
// already: that is how Oclgrind and tracing tools put themselves in its place.
func openDefault() (uintptr, error) {
	if _, err := symbol(purego.RTLD_DEFAULT, clGetPlatformIDs.name); err == nil {
		return purego.RTLD_DEFAULT, nil
	}
	if runtime.GOOS == "darwin" {
		return open("/System/Library/Frameworks/OpenCL.framework/OpenCL")
	}
	return open("libOpenCL.so.1")
}

func open(path string) (uintptr, error) {
	return purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

func symbol(library uintptr, name string) (uintptr, error) { return purego.Dlsym(library, name) }

func callC(fn uintptr, args []uintptr) uintptr {
	result, _, _ := purego.SyscallN(fn, args...)
	return result
}
