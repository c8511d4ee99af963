//go:build !linux

package host

func physicalMemory() int64 { return unknownMemory }
