package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// receive returns the next value of c, or false if c is closed or ctx has ended.
func receive[T any](ctx context.Context, c <-chan T) (value T, ok bool) {
	if ctx.Err() == nil {
		select {
		case value, ok = <-c:
		case <-ctx.Done():
		}
	}
	return value, ok
}

// outlive returns a context with the values of ctx that ends some time after it.
func outlive(ctx context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(by):
			cancel()
		case <-later.Done():
		}
	})
	return later, func() {
		stop()
		cancel()
	}
}

// ended returns the error of a context that has ended, along with its cause.
func ended(ctx context.Context) error {
	err, cause := ctx.Err(), context.Cause(ctx)
	if errors.Is(cause, err) {
		return cause
	}
	return fmt.Errorf("%w: %w", err, cause)
}
