//go:build !amd64 || purego || race

package native

// Available reports whether this build, on this processor, can run machine code.
func Available() bool { return false }

func enter(*byte, *int64) int { panic("native: there is no back end for this build") }
