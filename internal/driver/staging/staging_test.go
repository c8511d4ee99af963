package staging

import (
	"bytes"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice/internal/driver"
)

var errRefused = errors.New("refused")

// A link moves a piece only when it is waited for, which is as late as a device may.
type link struct {
	device          []byte
	upload          bool
	pinned, waiting *atomic.Int32
	cannotPin       bool
	refuses         int // the piece that holds this byte, unless it is zero
}

func (l link) Pin(size int) ([]byte, func() error, error) {
	if l.cannotPin {
		return nil, nil, errRefused
	}
	l.pinned.Add(1)
	return make([]byte, size), func() error { l.pinned.Add(-1); return nil }, nil
}

func (l link) Start(piece driver.Span, b []byte) (func() error, error) {
	if piece.Lo < l.refuses && l.refuses <= piece.Hi {
		return nil, errRefused
	}
	l.waiting.Add(1)
	return func() error {
		if there := l.device[piece.Lo:piece.Hi]; l.upload {
			copy(there, b)
		} else {
			copy(b, there)
		}
		l.waiting.Add(-1)
		return nil
	}, nil
}

const size = 5<<20 + 1

var all = []driver.Span{{Hi: size}}

func TestTransfersShareABoundedNumberOfStages(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(maxWorkers))
	var p Pool
	var pinned, waiting atomic.Int32
	var wg sync.WaitGroup
	for i := range byte(6) {
		wg.Go(func() {
			down := link{device: make([]byte, size), pinned: &pinned, waiting: &waiting, cannotPin: i == 0}
			up := down
			up.upload = true
			in, out := bytes.Repeat([]byte{i, 1, 2, 3, 4, 5, 6}, size/7+1)[:size], make([]byte, size)
			if err := errors.Join(p.Move(up, in, all, true), p.Move(down, out, all, false)); err != nil || !bytes.Equal(in, out) {
				t.Errorf("transfer %d read back other bytes, or %v", i, err)
			}
		})
	}
	wg.Wait()
	if n := pinned.Load(); n < maxWorkers || n > maxStages {
		t.Errorf("%d stages were made", n)
	}
	if err := p.Release(); err != nil || pinned.Load() != 0 {
		t.Errorf("%d stages are left: %v", pinned.Load(), err)
	}
}

func TestAFailedTransferLeavesNothingRunning(t *testing.T) {
	for _, cannotPin := range []bool{false, true} {
		l := link{device: make([]byte, size), pinned: new(atomic.Int32), waiting: new(atomic.Int32), cannotPin: cannotPin, refuses: size / 2}
		if err := new(Pool).Move(l, make([]byte, size), all, false); !errors.Is(err, errRefused) || l.waiting.Load() != 0 {
			t.Errorf("got %v, with %d pieces still moving", err, l.waiting.Load())
		}
	}
}
