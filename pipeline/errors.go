package pipeline

import (
	"fmt"
	"runtime/debug"

	"github.com/sluice/sluice/graph"
)

func invalidf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", graph.ErrInvalid, fmt.Sprintf(format, args...))
}

// guard sets *err to fn's error, or to a [graph.ErrPanic] if fn does not return.
// Nothing stops a runtime.Goexit, so the caller must use *err in a deferred call.
func guard(err *error, fn func() error) {
	returned := false
	defer func() {
		if returned {
			return
		}
		switch value := recover().(type) {
		case nil:
			*err = fmt.Errorf("%w: runtime.Goexit was called\n\n%s", graph.ErrPanic, debug.Stack())
		case error:
			*err = fmt.Errorf("%w: %w\n\n%s", graph.ErrPanic, value, debug.Stack())
		default:
			*err = fmt.Errorf("%w: %v\n\n%s", graph.ErrPanic, value, debug.Stack())
		}
	}()
	*err = fn()
	returned = true
}
