package reduction

import (
	"reflect"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/queue"
)

// An Option changes how a reduction treats its result.
type Option struct {
	_          [0]func() // not comparable, like every other package's options
	accumulate bool
	only       any // the one buffer that it applies to, if not nil
}

// Accumulate makes what a result's buffer held one more value of the reduction.
// With nothing else to reduce, the buffer is then left as it is.
func Accumulate() Option { return Option{accumulate: true} }

// AccumulateInto is [Accumulate] for one result of a kernel that has several.
// Give it the very buffer or view that the kernel is given: any other, even a
// second view of the same elements, is an error at submit.
func AccumulateInto[T any](result *buffer.Buffer[T]) Option {
	return Option{accumulate: true, only: result}
}

// A Target is where one command puts the result of a reduction.
type Target struct {
	out  port.Ref
	elem reflect.Type
	len  int
	keep bool

	named, own int // its AccumulateInto options, and those that name this result
}

// Into declares that the command reduces into result, which has one element for
// a [Var] and any number for an [Array]. The command can make no other use of
// those elements.
func Into[T any](h *queue.Handler, result *buffer.Buffer[T], options ...Option) Target {
	t := Target{elem: reflect.TypeFor[T](), len: result.Len()}
	t.keep, t.named, t.own = accumulates(result, options)
	t.out = declare(h, result, t.keep)
	return t
}

// declareSole declares the result of a command that has no other.
func declareSole[T any](h *queue.Handler, result *buffer.Buffer[T], options []Option) (out port.Ref, keep bool) {
	keep, named, own := accumulates(result, options)
	if own < named {
		h.Fail(errStrayOption)
	}
	return declare(h, result, keep), keep
}

var errStrayOption = port.Invalidf("AccumulateInto names no result of the command: give both the very same buffer or view")

// accumulates reports whether result keeps its value, how many of the options name
// a buffer, and how many of those name result.
func accumulates[T any](result *buffer.Buffer[T], options []Option) (keep bool, named, own int) {
	for i := range options {
		o := &options[i]
		if o.only == nil {
			keep = keep || o.accumulate
			continue
		}
		named++
		if only, _ := o.only.(*buffer.Buffer[T]); only == result {
			own++
		}
	}
	return keep || own > 0, named, own
}

func declare[T any](h *queue.Handler, result *buffer.Buffer[T], keep bool) port.Ref {
	if keep {
		return pass.Result(h, result.ReadWrite(h))
	}
	return pass.Result(h, result.Overwrite(h))
}

// checkSingle returns an error unless a result of some length can take one value.
func checkSingle(length int) error {
	if length != 1 {
		return port.Invalidf("the result of a reduction has %d elements, not 1: use a view", length)
	}
	return nil
}

func noIdentity(elem reflect.Type) error {
	return port.Invalidf("the operator on %v has no identity to start from: give it one, or use reduction.Accumulate if the command takes options", elem)
}
