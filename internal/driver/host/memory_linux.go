package host

import "golang.org/x/sys/unix"

// physicalMemory returns the bytes of RAM and swap.
func physicalMemory() int64 {
	var sys unix.Sysinfo_t
	if unix.Sysinfo(&sys) != nil {
		return unknownMemory
	}
	return (int64(sys.Totalram) + int64(sys.Totalswap)) * int64(sys.Unit)
}
