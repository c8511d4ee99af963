//go:build !purego

package vector

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasAVX2 {
		routines = &avx2
	}
}
