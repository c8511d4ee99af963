//go:build !purego && !race

package native

import "golang.org/x/sys/cpu"

// Lanes returns how many of 32 bits the widest vectors have, or 0 if this build cannot run
// machine code on this processor. The race detector could not see into it.
func Lanes() int { return lanes }

var lanes = func() int {
	switch x := &cpu.X86; {
	case !x.HasAVX2 || !x.HasFMA || !x.HasBMI1 || !x.HasBMI2 || !x.HasPOPCNT:
		return 0
	case x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512BW && x.HasAVX512VBMI: // the processors before VBMI slow down for it
		return 16
	}
	return 8
}()

// enter calls some code with a frame, and returns its status.
//
//go:noescape
func enter(code *byte, frame *int64) int
