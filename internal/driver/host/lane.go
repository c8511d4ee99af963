package host

import (
	"time"

	"github.com/sluice/sluice/internal/driver"
)

// Lane does its work on the calling goroutine. Its zero value is ready to use,
// and Copy and Fill are safe for concurrent use.
type Lane struct {
	collected
	traps []driver.Trap // since the last fence
}

// Launch implements driver.Lane.
func (l *Lane) Launch(launch *driver.Launch, signal bool) (driver.Fence, error) {
	if launch.Go == nil {
		return nil, errNoGo
	}
	memory := make([][]byte, len(launch.Args))
	for i, arg := range launch.Args {
		if arg.Memory != nil {
			memory[i] = Bytes(arg.Memory)
		}
	}
	start := now()
	if err := launch.Go(memory); err != nil {
		l.traps = append(l.traps, driver.Trap{Tag: launch.Tag, Err: err})
	}
	if !signal {
		return nil, nil
	}
	return l.fence(start), nil
}

// Copy implements driver.Lane.
func (*Lane) Copy(dst, src driver.Place, size [3]int) error {
	for z := range size[2] {
		for y := range size[1] {
			copy(row(dst, y, z)[:size[0]], row(src, y, z))
		}
	}
	return nil
}

// row returns the memory from the start of a row onwards.
func row(p driver.Place, y, z int) []byte {
	m := p.Memory.(*Memory)
	if m.rowPitch > 0 {
		return m.Bytes[y*m.rowPitch:]
	}
	return m.Bytes[p.Offset+y*p.RowPitch+z*p.SlicePitch:]
}

// Fill implements driver.Lane.
func (*Lane) Fill(dst driver.Memory, s driver.Span, pattern []byte) error {
	const cached = 32 << 10 // stop doubling while the source still fits in cache
	b := Bytes(dst)[s.Lo:s.Hi]
	block := copy(b, pattern)
	for done := block; done < len(b); {
		done += copy(b[done:], b[:block])
		if block < cached {
			block = done
		}
	}
	return nil
}

// Write implements driver.Lane.
func (*Lane) Write(dst driver.Memory, host []byte, spans []driver.Span) error {
	copySpans(Bytes(dst), host, spans)
	return nil
}

// Read implements driver.Lane.
func (*Lane) Read(src driver.Memory, host []byte, spans []driver.Span) error {
	copySpans(host, Bytes(src), spans)
	return nil
}

func copySpans(dst, src []byte, spans []driver.Span) {
	for _, s := range spans {
		copy(dst[s.Lo:s.Hi], src[s.Lo:s.Hi])
	}
}

// After implements driver.Lane. Every fence has signalled already.
func (*Lane) After(driver.Fence) error { return nil }

// Mark implements driver.Lane.
func (l *Lane) Mark() (driver.Fence, error) { return l.fence(now()), nil }

// Flush implements driver.Lane.
func (*Lane) Flush() error { return nil }

// Finish implements driver.Lane.
func (l *Lane) Finish() ([]driver.Trap, error) { return l.fence(now()).Wait() }

// Native implements driver.Lane.
func (*Lane) Native() (context, device, queue uintptr) { return 0, 0, 0 }

func (l *Lane) fence(start int64) *fence {
	f := &fence{traps: l.traps, start: start, end: now()}
	l.traps = nil
	return f
}

type fence struct {
	collected
	traps      []driver.Trap
	start, end int64
}

func (f *fence) Wait() ([]driver.Trap, error) { return f.traps, nil }

func (f *fence) Times() (queued, start, end int64, err error) { return f.start, f.start, f.end, nil }

var epoch = time.Now()

func now() int64 { return int64(time.Since(epoch)) }
