//go:build !purego && !race

package native

import "golang.org/x/sys/cpu"

// Available reports whether this build, on this processor, can run machine code. The race
// detector could not see into it.
func Available() bool {
	return cpu.X86.HasAVX2 && cpu.X86.HasFMA && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT
}

// enter calls some code with a frame, and returns its status.
//
//go:noescape
func enter(code *byte, frame *int64) int
