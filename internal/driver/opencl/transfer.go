package opencl

import (
	"errors"
	"runtime"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/ffi"
	"github.com/sluice/sluice/internal/driver/staging"
)

// A transfer moves spans between Go memory and a buffer. It implements staging.Link.
type transfer struct {
	context       *context
	enqueue       *proc // clEnqueueWriteBuffer or clEnqueueReadBuffer
	queue, buffer uintptr
	host          []byte
}

func (l *lane) Write(dst driver.Memory, host []byte, spans []driver.Span) error {
	return l.transfer(transfer{l.context, clEnqueueWriteBuffer, l.queue, dst.Native(), host}, spans)
}

func (l *lane) Read(src driver.Memory, host []byte, spans []driver.Span) error {
	return l.transfer(transfer{l.context, clEnqueueReadBuffer, l.queue, src.Native(), host}, spans)
}

// transfer ends by draining the lane, because a blocking write would promise
// only that the host's bytes have been taken.
func (l *lane) transfer(t transfer, spans []driver.Span) error {
	defer runtime.KeepAlive(t.host)
	var large []driver.Span
	for i, s := range spans {
		block := uintptr(nonBlocking)
		if i == len(spans)-1 {
			block = blocking // NVIDIA's driver then need not wake a thread of its own
		}
		if l.context.device.discrete && s.Len() >= staging.Least {
			large = append(large, s)
		} else if err := t.move(s, t.host[s.Lo:s.Hi], block, 0); err != nil {
			return l.settle(err)
		}
	}
	if large != nil {
		// With earlier work out of the way, no worker spins waiting for it.
		if err := l.drain(); err != nil {
			return err
		}
		if err := l.context.stages.Move(t, t.host, large, t.enqueue == clEnqueueWriteBuffer); err != nil {
			return l.settle(err)
		}
	}
	return l.drain()
}

func (t transfer) Pin(size int) ([]byte, func() error, error) {
	p, err := t.context.pin(size)
	if err != nil {
		return nil, nil, err
	}
	return p.bytes, p.release, nil
}

func (t transfer) Start(piece driver.Span, b []byte) (wait func() error, _ error) {
	move := new(fence)
	if err := t.move(piece, b, nonBlocking, ffi.Addr(&move.done)); err != nil {
		return nil, err
	}
	return func() error { return errors.Join(lost(move.wait()), move.Release()) }, clFlush.call(t.queue)
}

// move enqueues moving a span of the buffer to or from b.
func (t transfer) move(s driver.Span, b []byte, block, event uintptr) error {
	if s.Len() == 0 {
		return nil
	}
	return t.enqueue.call(t.queue, t.buffer, block, uintptr(s.Lo), uintptr(s.Len()), ffi.Addr(&b[0]), 0, 0, event)
}
