package reduction

import (
	"reflect"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/queue"
)

// An Option changes how a reduction treats its result.
type Option struct {
	accumulate bool
	only       any // the one buffer that it applies to, if not nil
}

// Accumulate makes what a result's buffer held one more value of the reduction.
// With nothing else to reduce, the buffer is then left as it is.
func Accumulate() Option { return Option{accumulate: true} }

// AccumulateInto is [Accumulate] for one result of a kernel that has several.
// Give it the very buffer or view that the kernel is given.
func AccumulateInto[T any](result *buffer.Buffer[T]) Option {
	return Option{accumulate: true, only: result}
}

// A Target is where one command puts the result of a reduction.
type Target struct {
	out  buffer.Writer[byte]
	elem reflect.Type
	len  int
	keep bool
}

// Into declares that the command reduces into result, which has one element for
// a [Var] and any number for an [Array]. The command can make no other use of
// those elements.
func Into[T any](h *queue.Handler, result *buffer.Buffer[T], options ...Option) Target {
	t := declare(h, result, options)
	if c := open(h); c != nil {
		c.Reserve(t.ref())
	}
	return t
}

// intoLast is Into for a command that has declared all else. It spares the
// scheduler the search for an overlap unless there can be one.
func intoLast[T any](h *queue.Handler, result *buffer.Buffer[T], options []Option) Target {
	t := declare(h, result, options)
	if c := open(h); c != nil {
		store := t.ref().Access().Store
		for i := range t.ref().Index() {
			if c.Accesses[i].Store == store {
				c.Reserve(t.ref())
			}
		}
	}
	return t
}

func declare[T any](h *queue.Handler, result *buffer.Buffer[T], options []Option) Target {
	t := Target{elem: reflect.TypeFor[T](), len: result.Len()}
	for _, o := range options {
		only, _ := o.only.(*buffer.Buffer[T])
		t.keep = t.keep || o.accumulate && (o.only == nil || only == result)
	}
	if t.keep {
		t.out = writerBytes(result.ReadWrite(h))
	} else {
		t.out = writerBytes(result.Overwrite(h))
	}
	return t
}

func (t *Target) ref() port.Ref { return port.Handle[port.Writes, byte](t.out).Ref() }

// single returns an error unless the target can take one value.
func (t *Target) single() error {
	if t.len != 1 {
		return port.Invalidf("the result of a reduction has %d elements, not 1: use a view", t.len)
	}
	return nil
}

func open(h *queue.Handler) *port.Command { return (*port.Handler)(h).Open() }

func writerBytes[T any](w buffer.Writer[T]) buffer.Writer[byte] {
	return buffer.Writer[byte](port.NewHandle[port.Writes, byte](port.Handle[port.Writes, T](w).Ref()))
}

func readerBytes[T any](r buffer.Reader[T]) buffer.Reader[byte] {
	return buffer.Reader[byte](port.NewHandle[port.Reads, byte](port.Handle[port.Reads, T](r).Ref()))
}
