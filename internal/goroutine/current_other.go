//go:build !(amd64 || arm64) || purego

package goroutine

import (
	"fmt"
	"runtime"
)

// Current returns the caller's ID, which is the number at the top of its stack trace.
func Current() (id ID) {
	var top [32]byte
	_, _ = fmt.Sscanf(string(top[:runtime.Stack(top[:], false)]), "goroutine %d", &id)
	return id
}
