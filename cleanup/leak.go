package cleanup

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is a class of object. Teardown takes the kinds in the order below.
// Kinds may be added anywhere in that order, so it need not be that of their values.
type Kind uint8

// The kinds of object, from leaf to root.
const (
	HostAccessor Kind = iota
	Image
	SubBuffer
	Buffer
	Kernel
	Program
	Event
	Queue
	Context

	kinds = iota
)

// String returns the kind in words.
func (k Kind) String() string {
	if k >= kinds {
		return fmt.Sprintf("Kind(%d)", k)
	}
	return [kinds]string{
		"host accessor", "image", "sub-buffer", "buffer", "kernel", "program", "event", "queue", "context",
	}[k]
}

// A Leak is an object that its owner never released. Fields may be added.
type Leak struct {
	Kind Kind
	// Description names the object and, for a graph in debug mode, the line
	// that made it.
	Description string

	_ struct{}
}

// A LeakError lists what was leaked. The objects have been freed all the same.
type LeakError struct {
	Leaks []Leak

	_ struct{}
}

// Error counts the leaks, and describes the first few.
func (e *LeakError) Error() string {
	const shown = 10
	var b strings.Builder
	fmt.Fprintf(&b, "%d never released:", len(e.Leaks))
	for _, leak := range e.Leaks[:min(len(e.Leaks), shown)] {
		fmt.Fprintf(&b, "\n\t%s", leak.Description)
	}
	if more := len(e.Leaks) - shown; more > 0 {
		fmt.Fprintf(&b, "\n\tand %d more", more)
	}
	return b.String()
}

// consider adds r to the report if it is of one of the given kinds.
func (e *LeakError) consider(r *Ref, leaks []Kind) {
	if !slices.Contains(leaks, r.kind) {
		return
	}
	name, ok := r.object.(fmt.Stringer)
	if !ok {
		name = r.kind
	}
	e.Leaks = append(e.Leaks, Leak{Kind: r.kind, Description: name.String()})
}
