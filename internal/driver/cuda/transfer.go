package cuda

import (
	"runtime"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/ffi"
	"github.com/sluice/sluice/internal/driver/staging"
)

// A transfer moves spans between Go memory and the device's. It implements staging.Link.
type transfer struct {
	*lane
	address uintptr
	upload  bool
}

func (l *lane) Write(dst driver.Memory, host []byte, spans []driver.Span) error {
	return transfer{l, dst.Native(), true}.run(host, spans)
}

func (l *lane) Read(src driver.Memory, host []byte, spans []driver.Span) error {
	return transfer{l, src.Native(), false}.run(host, spans)
}

func (t transfer) run(host []byte, spans []driver.Span) error {
	defer runtime.KeepAlive(host)
	var large []driver.Span
	for _, s := range spans {
		if s.Len() >= staging.Least {
			large = append(large, s)
		} else if err := t.move(s, host[s.Lo:s.Hi]); err != nil {
			return t.settle(err)
		}
	}
	// With earlier work out of the way, no worker spins waiting for it.
	if err := t.drain(); err != nil || large == nil {
		return err
	}
	return t.settle(t.context.stages.Move(t, host, large, t.upload))
}

// move enqueues moving a span of the device's memory to or from b.
func (t transfer) move(s driver.Span, b []byte) error {
	switch there := t.address + uintptr(s.Lo); {
	case s.Len() == 0:
		return nil
	case t.upload:
		return t.context.call(cuMemcpyHtoDAsync, there, ffi.Addr(&b[0]), uintptr(s.Len()), t.stream)
	default:
		return t.context.call(cuMemcpyDtoHAsync, ffi.Addr(&b[0]), there, uintptr(s.Len()), t.stream)
	}
}

func (t transfer) Pin(size int) ([]byte, func() error, error) { return t.context.pin(size) }

func (t transfer) Start(piece driver.Span, b []byte) (wait func() error, _ error) {
	if err := t.move(piece, b); err != nil {
		return nil, err
	}
	e, err := t.record()
	if err != nil {
		return t.drain, nil //nolint:nilerr // an empty lane shows as much as the event would
	}
	return func() error {
		defer t.events.drop(e)
		return t.await(e)
	}, nil
}
