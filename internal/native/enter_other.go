//go:build !amd64 || purego || race

package native

// Lanes returns 0, since this build cannot run machine code.
func Lanes() int { return 0 }

func enter(*byte, *int64) int { panic("native: there is no back end for this build") }
