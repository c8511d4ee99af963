//go:build !unix && !windows

package host

func canMap(int) bool { return true }
