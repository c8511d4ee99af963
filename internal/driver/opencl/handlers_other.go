//go:build !linux || !(amd64 || arm64)

package opencl

// handlers does nothing here: the drivers known to take signals run on Linux.
type handlers struct{}

func (*handlers) save()    {}
func (*handlers) restore() {}
