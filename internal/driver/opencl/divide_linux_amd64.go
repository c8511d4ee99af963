package opencl

import "sync/atomic"

// The handlers between which divisionHandler chooses.
var goDivision, driverDivision uintptr

// divisionHandler returns the address of a signal handler that passes faults
// outside Go code to driverDivision, and all else to goDivision.
func divisionHandler() uintptr

// shareDivisionFaults returns the action for SIGFPE, given the saved one and
// the one that a driver installed. PoCL needs its handler, which steps over a
// kernel's division by zero; without it the process would die.
func shareDivisionFaults(saved, found, golang action) action {
	const (
		saSiginfo   = 0x4
		saResethand = 0x80000000
	)
	// A handler that resets itself, like LLVM's, only reports a crash.
	if found.flags&saSiginfo == 0 || found.flags&saResethand != 0 ||
		found.handler <= sigIgn || found.handler == golang.handler || saved.handler <= sigIgn {
		return saved
	}
	shared := divisionHandler()
	if found.handler != shared {
		atomic.StoreUintptr(&driverDivision, found.handler)
	}
	if saved.handler != shared {
		atomic.StoreUintptr(&goDivision, saved.handler)
	}
	saved.handler = shared
	return saved
}
