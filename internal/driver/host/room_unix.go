//go:build unix

package host

import "golang.org/x/sys/unix"

// canMap reports whether the system would give the process some more bytes.
func canMap(size int) bool {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	return err == nil && unix.Munmap(memory) == nil
}
