// Package goroutine tells goroutines apart. The scheduler needs that for one thing: to
// see that a call which takes no context, such as closing a buffer, comes from the very
// command that it would wait for.
package goroutine

// An ID is never zero, and no two goroutines have the same one at the same time.
type ID = uintptr
