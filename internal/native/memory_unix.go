//go:build unix

package native

import (
	"errors"

	"golang.org/x/sys/unix"
)

// executable returns a copy of some code in pages that can be run, and no longer written.
func executable(code []byte) ([]byte, error) {
	pages, err := unix.Mmap(-1, 0, len(code), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, err
	}
	copy(pages, code)
	if err := unix.Mprotect(pages, unix.PROT_READ|unix.PROT_EXEC); err != nil {
		return nil, errors.Join(err, unix.Munmap(pages))
	}
	return pages, nil
}
