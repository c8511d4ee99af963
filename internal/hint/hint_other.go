//go:build !(amd64 || arm64) || purego

package hint

// Pause passes some tens of nanoseconds, n > 0 times, and touches no memory.
func Pause(n int) { square(16 * n) }

//go:noinline
func square(n int) (x uint32) {
	for range n {
		x = x*x + 1
	}
	return x
}

func fetch(*byte, int) {}
func claim(*byte, int) {}
