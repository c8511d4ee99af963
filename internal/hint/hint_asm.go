//go:build (amd64 || arm64) && !purego

package hint

// Pause passes some tens of nanoseconds, n > 0 times. It leaves the core to its other
// hardware thread, which may be the one that is being waited for.
func Pause(n int)

//go:noescape
func fetch(first *byte, size int)

//go:noescape
func claim(first *byte, size int)
