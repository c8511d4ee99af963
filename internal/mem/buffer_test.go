package mem

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/region"
)

const size = 256

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newBuffer(caller []byte) *Buffer {
	b := new(Buffer)
	b.Init(size, caller, "b")
	return b
}

func span(lo, hi int) *region.Box { return new(region.BoxOf(interval.Span{Lo: lo, Hi: hi})) }

func randomBox(r *rand.Rand) *region.Box {
	shape := [3]int{1 + r.IntN(12), 1 + r.IntN(4), 1 + r.IntN(2)}
	return new(region.NewBox(r.IntN(size/2), shape, 12+4*r.IntN(2), 64))
}

// offsets returns those of the bytes of some rectangles, in order.
func offsets(rects []region.Rect) (all []int) {
	for _, r := range rects {
		for run := range r.Runs() {
			for i := run.Lo; i < run.Hi; i++ {
				all = append(all, i)
			}
		}
	}
	slices.Sort(all)
	return all
}

// A model follows a buffer byte by byte.
type model struct {
	*Buffer
	current [size]Places
	written [size]bool
}

// fetch makes a box current in a place, by way of the host, and checks each answer on the way.
func (m *model) fetch(t *testing.T, box *region.Box, at Places) {
	for {
		var want Places
		for _, i := range offsets(slices.Collect(box.Rects())) {
			switch current := m.current[i]; {
			case current&at != 0:
			case current&Host != 0:
				want |= Host
			default:
				want |= current
			}
		}
		switch sources := m.Use(box, at, true); {
		case sources != want:
			t.Fatalf("the sources of %v for %b are %b, want %b", *box, at, sources, want)
		case sources == 0:
			return
		case sources&Host != 0:
			m.move(t, box, Host, at)
		default:
			m.move(t, box, sources&-sources, Host)
		}
	}
}

func (m *model) move(t *testing.T, box *region.Box, from, to Places) {
	want := map[bool][]int{}
	for _, i := range offsets(slices.Collect(box.Rects())) {
		if m.current[i]&from != 0 && m.current[i]&to == 0 {
			want[m.written[i]] = append(want[m.written[i]], i)
			m.current[i] |= to
		}
	}
	data, zeros := m.Stale(box, m.Whole(), from, to)
	if !slices.Equal(offsets(data), want[true]) || !slices.Equal(offsets(zeros), want[false]) {
		t.Fatalf("from %b to %b: data %v and zeros %v, want %v and %v", from, to, offsets(data), offsets(zeros), want[true], want[false])
	}
	m.Arrived(append(data, zeros...), to)
}

func (m *model) overwrite(t *testing.T, box *region.Box, at Places) {
	if sources := m.Use(box, at, false); sources != 0 {
		t.Fatalf("contents that are not needed are to come from %b", sources)
	}
	m.Wrote(box, at)
	for _, i := range offsets(slices.Collect(box.Rects())) {
		m.current[i], m.written[i] = at, true
	}
}

func TestABufferKnowsWhereEachByteIsCurrent(t *testing.T) {
	places := []Places{Host, Device(1), Device(2), Device(MaxDevices)}
	for seed := range uint64(60) {
		random, caller := rand.New(rand.NewPCG(seed, 0)), make([]byte, size*(seed%2))
		m := &model{Buffer: newBuffer(caller)}
		for i := range size {
			m.current[i], m.written[i] = Host, len(caller) > 0
		}
		m.fetch(t, randomBox(random), Device(1))
		for range 50 {
			if box, at := randomBox(random), places[random.IntN(len(places))]; random.IntN(2) == 0 {
				m.fetch(t, box, at)
			} else {
				m.overwrite(t, box, at)
			}
		}
	}
}

func TestZerosStandInOnlyForABufferThatTheHostHasNeverHad(t *testing.T) {
	used := newBuffer(nil)
	must(used.Host())
	for name, c := range map[string]struct {
		buffer *Buffer
		zeros  int
	}{
		"new":              {newBuffer(nil), size},
		"used on the host": {used, 0},
		"the caller's":     {newBuffer(make([]byte, size)), 0},
	} {
		c.buffer.Use(span(0, size), Device(1), true)
		data, zeros := c.buffer.Stale(span(0, size), c.buffer.Whole(), Host, Device(1))
		if d, z := len(offsets(data)), len(offsets(zeros)); z != c.zeros || d != size-z {
			t.Errorf("%s: %d bytes of data and %d zeros, want %d zeros and the rest data", name, d, z, c.zeros)
		}
	}
}

func TestABufferIsOnlyOnTheHostUntilADeviceUsesIt(t *testing.T) {
	b := newBuffer(nil)
	sources := b.Use(span(0, 8), Host, true)
	if b.Wrote(span(0, 8), Host); sources != 0 || !b.OnlyOnHost() {
		t.Error("the host's own use has brought in another place")
	}
	b.Use(span(0, 8), Device(1), true)
	b.Use(span(0, 8), Device(3), false)
	if b.OnlyOnHost() {
		t.Error("it is only on the host after devices have used it")
	}
	b.Free()
	if n := len(must(b.Host()).Bytes); n != 0 {
		t.Errorf("a freed buffer has %d bytes", n)
	}
}

func TestADetachedBufferKeepsItsContentsAndLeavesTheCallersMemoryAlone(t *testing.T) {
	caller := make([]byte, size)
	b := newBuffer(caller)
	must(b.Host()).Bytes[0] = 1
	if err := b.Detach(); err != nil {
		t.Fatal(err)
	}
	own := must(b.Host()).Bytes
	if own[0]++; own[0] != 2 || caller[0] != 1 {
		t.Errorf("the buffer has %d and the caller %d, want 2 and 1", own[0], caller[0])
	}
}
