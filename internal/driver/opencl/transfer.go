package opencl

import (
	"runtime"

	"github.com/sluice/sluice/internal/driver"
)

// A transfer moves spans between Go memory and a buffer.
type transfer struct {
	enqueue       *proc // clEnqueueWriteBuffer or clEnqueueReadBuffer
	queue, buffer uintptr
	host          []byte
}

func (l *lane) Write(dst driver.Memory, host []byte, spans []driver.Span) error {
	return l.transfer(transfer{clEnqueueWriteBuffer, l.queue, dst.Native(), host}, spans)
}

func (l *lane) Read(src driver.Memory, host []byte, spans []driver.Span) error {
	return l.transfer(transfer{clEnqueueReadBuffer, l.queue, src.Native(), host}, spans)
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
		if l.context.device.discrete && s.Len() >= minStaged {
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
		if err := t.staged(l.context, large); err != nil {
			return l.settle(err)
		}
	}
	return l.drain()
}

// direct enqueues moving spans straight to or from Go memory.
func (t transfer) direct(spans ...driver.Span) error {
	for _, s := range spans {
		if err := t.move(s, t.host[s.Lo:s.Hi], nonBlocking, 0); err != nil {
			return err
		}
	}
	return nil
}

// move enqueues moving a span of the buffer to or from b.
func (t transfer) move(s driver.Span, b []byte, block, event uintptr) error {
	if s.Len() == 0 {
		return nil
	}
	return t.enqueue.call(t.queue, t.buffer, block, uintptr(s.Lo), uintptr(s.Len()), addr(&b[0]), 0, 0, event)
}
