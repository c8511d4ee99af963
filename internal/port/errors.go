package port

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

// Errors that packages graph, device and kernel export and document.
var (
	ErrInvalid     = errors.New("invalid use")
	ErrClosed      = errors.New("closed")
	ErrUnsupported = errors.New("not supported by the device")
	ErrPanic       = errors.New("panic")
	ErrIndex       = errors.New("index out of range")
	ErrDivide      = errors.New("integer divide by zero")
	ErrShift       = errors.New("negative shift amount")
)

// ErrSpoiled matches the error of a command that was skipped because another command had failed.
var ErrSpoiled = errors.New("spoiled")

// ErrGraphClosed is the ErrClosed of a whole graph.
var ErrGraphClosed = fmt.Errorf("the graph is %w", ErrClosed)

// Traps holds the error for each code that a kernel can store through its
// driver.TrapArg. Generated kernels depend on the numbers.
var Traps = map[uint32]error{1: ErrIndex, 2: ErrDivide, 3: ErrShift}

// Invalidf returns an ErrInvalid with a cause.
func Invalidf(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrInvalid, fmt.Errorf(format, args...))
}

// Unsupportedf returns an ErrUnsupported with a cause.
func Unsupportedf(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrUnsupported, fmt.Errorf(format, args...))
}

// Protect calls the user's code, and then done with its error: also if it panics, or ends
// its goroutine.
func Protect(user func() error, done func(error)) {
	var err error
	returned := false
	defer func() {
		if !returned {
			err = Recovered(recover())
		}
		done(err)
	}()
	err = user()
	returned = true
}

// Isolate calls the user's code on a goroutine of its own and waits for it, so that not even
// runtime.Goexit can end the caller.
func Isolate(user func() error) error {
	result := make(chan error, 1)
	go Protect(user, func(err error) { result <- err })
	return <-result
}

// Recovered returns the error for user code that did not return. Call it in a
// deferred function with the result of recover, which is nil after a Goexit.
func Recovered(value any) error {
	if fault, ok := value.(Fault); ok {
		return fault
	}
	if value == nil {
		value = "runtime.Goexit was called"
	}
	return &panicError{value, debug.Stack()}
}

// A Fault is what a Body returns or panics with when a generated kernel fails a check.
// Its error says where, so it needs no stack.
type Fault struct{ Err error }

func (f Fault) Error() string { return f.Err.Error() }

// Unwrap lets it match what the same fault does in a closure.
func (f Fault) Unwrap() []error { return []error{ErrPanic, f.Err} }

type panicError struct {
	value any
	stack []byte
}

func (e *panicError) Error() string { return fmt.Sprintf("panic: %v\n\n%s", e.value, e.stack) }

// Unwrap lets a run-time error match the one that the same kernel would give
// on a device.
func (e *panicError) Unwrap() []error {
	errs := []error{ErrPanic}
	err, ok := e.value.(error)
	if !ok {
		return errs
	}
	if _, ok := errors.AsType[runtime.Error](err); ok {
		text := strings.Replace(err.Error(), "slice bounds", "index", 1)
		for _, trap := range Traps {
			if strings.Contains(text, trap.Error()) {
				errs = append(errs, trap)
			}
		}
	}
	return append(errs, err)
}
