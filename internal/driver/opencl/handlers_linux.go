//go:build amd64 || arm64

package opencl

import (
	"os/signal"
	"runtime"
	"structs"
	"syscall"

	"github.com/sluice/sluice/internal/driver/ffi"
)

// An action is the kernel's struct sigaction.
type action struct {
	_                        structs.HostLayout
	handler, flags, restorer uintptr
	mask                     uint64
}

const sigIgn = 1

// handlers is how the standard signals were handled at some time. The
// real-time signals are left to the C library, which needs some of them.
type handlers struct {
	actions [32]action
	ignored [32]bool // as package signal saw it
	found   action   // receives what sigaction reports
}

// sigaction sets an action, unless it is nil, and returns the previous one. It
// fails only for signals that cannot be caught, which then never seem to change.
func (h *handlers) sigaction(sig syscall.Signal, a *action) action {
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(sig), ffi.Addr(a), ffi.Addr(&h.found), ffi.SizeOf[uint64](), 0, 0)
	runtime.KeepAlive(a)
	return h.found
}

func (h *handlers) save() {
	for sig := syscall.Signal(1); int(sig) < len(h.actions); sig++ {
		h.ignored[sig] = signal.Ignored(sig)
		h.actions[sig] = h.sigaction(sig, nil)
	}
}

func (h *handlers) restore() {
	for sig := syscall.Signal(1); int(sig) < len(h.actions); sig++ {
		// Look again after each repair, in case the program changed its mind just then.
		for range 3 {
			found := h.sigaction(sig, nil)
			if !h.repair(sig, found) {
				break
			}
		}
	}
}

// repair replaces the action that was found unless it is the program's own
// choice, and reports whether it did.
func (h *handlers) repair(sig syscall.Signal, found action) bool {
	// Go has one action for all the signals that it handles. It changes a
	// signal's action only to ignore it or to stop ignoring it.
	golang, want := h.actions[syscall.SIGSEGV], &h.actions[sig]
	if ignored := signal.Ignored(sig); ignored != h.ignored[sig] && !synchronous(sig) {
		h.ignored[sig], *want = ignored, golang
		if ignored {
			*want = action{handler: sigIgn}
		}
	}
	switch {
	case found.handler == want.handler:
		return false
	case sig == syscall.SIGFPE:
		*want = shareDivisionFaults(*want, found, golang)
	case found.handler == golang.handler && !h.ignored[sig]:
		*want = found
		return false
	}
	h.sigaction(sig, want)
	return true
}

// synchronous reports whether Go keeps its handler for sig even when told to ignore it.
func synchronous(sig syscall.Signal) bool {
	switch sig {
	case syscall.SIGILL, syscall.SIGTRAP, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGSEGV,
		syscall.SIGSTKFLT, syscall.SIGPROF, syscall.SIGSYS:
		return true
	}
	return false
}
