// Package stream lets kernels on any device print to an [io.Writer].
//
// Each command that opens a stream owns a bounded buffer for it. A statement
// goes into that buffer whole or not at all, and one item's statements keep
// their order. The text reaches the writer before the command is complete,
// whether or not anyone waits. It is data: nothing in it is taken as a format.
package stream

import (
	"fmt"
	"io"
	"sync"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/queue"
)

// A Stream is a destination for kernels' text. It holds no resources, can serve
// any number of commands and graphs, and is safe for concurrent use.
type Stream struct {
	capacity int
	overflow func(dropped int)
	dropped  atomic.Int64

	mu   sync.Mutex // guards the writer and text
	w    io.Writer
	text []byte
}

// An Option configures a stream.
type Option struct{ apply func(*Stream) }

// Capacity sets the size of each command's buffer, which is 64 KiB by default
// and at most 1 GiB. On every device a number or bool takes 9 bytes of it, a
// string 5 more than its length, and the end of a line 1.
func Capacity(bytes int) Option { return Option{func(s *Stream) { s.capacity = bytes }} }

// OnOverflow has report called with the number of statements that did not fit a
// command's buffer. By default a line that says so follows the command's text.
func OnOverflow(report func(dropped int)) Option {
	return Option{func(s *Stream) { s.overflow = report }}
}

// New returns a stream that writes each command's text to w in one call, and one
// call at a time. The writer may block. If it fails, so does the command.
func New(w io.Writer, options ...Option) *Stream {
	s := &Stream{w: w, capacity: 64 << 10}
	for _, o := range options {
		if o.apply != nil {
			o.apply(s)
		}
	}
	return s
}

// Dropped returns how many statements have not fitted so far.
func (s *Stream) Dropped() int64 {
	if s == nil {
		return 0
	}
	return s.dropped.Load()
}

// Open declares that the command prints to the stream.
func (s *Stream) Open(h *queue.Handler) Printer {
	c := (*port.Handler)(h).Open()
	switch {
	case c == nil:
	case s == nil || s.w == nil:
		c.Fail(port.Invalidf("the stream has no writer"))
	case s.capacity < 0 || s.capacity > wire.MaxCapacity:
		c.Fail(port.Invalidf("a stream cannot have a capacity of %d bytes", s.capacity))
	default:
		scratch := port.Scratch{Size: wire.HeadSize + s.capacity, Head: wire.Head(s.capacity), Sink: (*sink)(s)}
		return Printer(port.NewHandle[port.Prints, byte](c.Lease(scratch)))
	}
	return Printer{}
}

// sink is a Stream as the scheduler sees it.
type sink Stream

func (*sink) Used(head []byte) int { return wire.Used(head) }

func (s *sink) Drain(memory []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	text, dropped := wire.Decode(s.text[:0], memory)
	if dropped > 0 {
		s.dropped.Add(int64(dropped))
		if s.overflow != nil {
			defer s.overflow(dropped)
		} else {
			if len(text) > 0 && text[len(text)-1] != '\n' {
				text = append(text, '\n')
			}
			text = fmt.Appendf(text, "sluice: stream of %d bytes overflowed; statements dropped: %d\n", s.capacity, dropped)
		}
	}
	if s.text = text; len(text) == 0 {
		return nil
	}
	n, err := s.w.Write(text)
	if err == nil && n < len(text) {
		err = io.ErrShortWrite
	}
	if err != nil {
		return fmt.Errorf("writing its stream: %w", err)
	}
	return nil
}
