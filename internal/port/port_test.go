package port_test

import (
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/region"
)

func TestRowsCoverAnyPartOfARangeInOrder(t *testing.T) {
	r := port.NewRange(3, 3, 4, 2)
	for lo := range 24 {
		for hi := lo + 1; hi <= 24; hi++ {
			for at := lo; at < hi; {
				x0, x1, y, z := r.Row(at, hi)
				if x0+3*(y+4*z) != at || x1 <= x0 || x1 > 3 || y >= 4 || at+x1-x0 > hi {
					t.Fatalf("from %d to %d: got x from %d to %d, y %d, z %d", at, hi, x0, x1, y, z)
				}
				at += x1 - x0
			}
		}
	}
}

// pitched returns two slices of two rows of two bytes.
func pitched() *port.Buffer {
	box := &port.Box{Size: [3]int{2, 2, 2}, RowPitch: 4, SlicePitch: 10}
	return &port.Buffer{Span: driver.Span{Lo: 1, Hi: 17}, Shape: region.NewBox(1, box.Size, box.RowPitch, box.SlicePitch), Box: box}
}

func begin() *port.Command {
	c := port.NewCommand()
	c.Begin(&port.Target{Info: &driver.Info{Kind: driver.GPU, MaxAlloc: 100}}, nil)
	return c
}

func TestGapsOfABoxTakePartInNothing(t *testing.T) {
	c := begin()
	bound := c.Declare(pitched(), port.Write).Access().Span
	written := slices.Collect(c.Accesses[0].Buffer.Runs(bound.Lo))
	if want := []driver.Span{{Lo: 1, Hi: 3}, {Lo: 5, Hi: 7}, {Lo: 11, Hi: 13}, {Lo: 15, Hi: 17}}; !slices.Equal(written, want) || bound != pitched().Span {
		t.Errorf("bound %v and wrote %v", bound, written)
	}
}

func TestReservedAccessMayLieOnlyInAnothersGaps(t *testing.T) {
	for lo, want := range map[int]error{3: nil, 5: port.ErrInvalid} {
		c := begin()
		c.Declare(pitched(), port.Read)
		c.Reserve(c.Declare(new(port.Part(nil, nil, driver.Span{Lo: lo, Hi: lo + 1})), port.Write))
		if err := c.Seal(); !errors.Is(err, want) {
			t.Errorf("at %d: got %v, want %v", lo, err, want)
		}
	}
}

func TestRefsAndErrorsDoNotSurviveTheReuseOfACommand(t *testing.T) {
	c := begin()
	target := c.Target
	access, scratch := c.Declare(pitched(), port.Read), c.Lease(port.Scratch{Size: 100})
	c.Lease(port.Scratch{Size: 101})
	c.Fail(io.EOF)
	if err := c.Seal(); !errors.Is(err, port.ErrUnsupported) || !access.In(c) || access.In(begin()) {
		t.Fatalf("sealed with %v", err)
	}
	c.Reset()
	c.Begin(target, nil)
	c.Declare(pitched(), port.Read)
	if access.In(c) || access.Access() != nil || scratch.Scratch() != nil || !c.Plain() || c.Seal() != nil {
		t.Error("the earlier use shows through")
	}
}

func TestPanicMatchesTheErrorThatADeviceWouldGive(t *testing.T) {
	zero, minus := 0, -1
	var empty []int
	for i, c := range []struct {
		panics func()
		want   error
	}{
		{func() { _ = empty[zero] }, port.ErrIndex},
		{func() { _ = empty[:1] }, port.ErrIndex},
		{func() { _ = 1 / zero }, port.ErrDivide},
		{func() { _ = 1 << minus }, port.ErrShift},
		{func() { panic(io.EOF) }, io.EOF},
		{func() { panic(errors.New("index out of range")) }, nil},
	} {
		var err error
		func() {
			defer func() { err = port.Recovered(recover()) }()
			c.panics()
		}()
		for _, target := range []error{port.ErrPanic, port.ErrIndex, port.ErrDivide, port.ErrShift, io.EOF} {
			if errors.Is(err, target) != (errors.Is(target, c.want) || errors.Is(target, port.ErrPanic)) {
				t.Errorf("case %d is wrong about %q: %v", i, target, err)
			}
		}
	}
}
