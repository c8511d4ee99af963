//go:build (amd64 || arm64) && !purego

package spin

// Pause passes some tens of nanoseconds, n > 0 times, and touches no memory.
func Pause(n int)
