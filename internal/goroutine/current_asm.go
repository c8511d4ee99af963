//go:build (amd64 || arm64) && !purego

package goroutine

// Current returns the caller's ID, which is the address of the runtime's record of it.
func Current() ID
