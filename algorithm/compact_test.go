package algorithm_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/algorithm"
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

type multipleOf struct {
	invert  bool
	divisor int32
}

func (m multipleOf) Keep(v int32) bool { return (v%m.divisor == 0) != m.invert }

type reddish struct{}

func (reddish) Keep(p [3]uint8) bool { return p[0] > max(p[1], p[2]) }

// unlisted is not in the language of kernels, and is hidden from the generator.
type unlisted struct{}

func (unlisted) Keep(v int32) bool { return strings.HasSuffix(fmt.Sprint(v), "7") }

// filters compares both commands with the standard library.
func filters[T comparable, P interface{ Keep(T) bool }](r rig, n int, p P) {
	r.Helper()
	values, old := noise[T](r, n), noise[T](r, n)
	kept := slices.DeleteFunc(slices.Clone(values), func(v T) bool { return !p.Keep(v) })
	x, compacted, parted, counts := guard(r, values), guard(r, old), guard(r, old), guard(r, []int{-1, -1})
	r.submit(algorithm.Compact(x.view, p, compacted.view, counts.view.Slice(0, 1)), algorithm.Partition(x.view, p, parted.view, counts.view.Slice(1, 2)))
	compacted.expect(r, "compacted", slices.Concat(kept, old[len(kept):]), sameBits)
	parted.expect(r, "parted", slices.Concat(kept, slices.DeleteFunc(values, p.Keep)), sameBits)
	counts.expect(r, "counts", []int{len(kept), len(kept)}, sameBits)
}

// This shows the generator the predicates that only filters is given.
var _ = algorithm.Compact[[3]uint8, reddish]

func TestCompactionKeepsTheOrderOfWhatItKeeps(t *testing.T) {
	onDevices(t, func(r rig) {
		for _, n := range []int{0, 1, 31, 32, 33, 2100, 140_000} {
			if r.slow && n != 0 && n != 2100 {
				continue
			}
			for _, p := range []multipleOf{{false, 3}, {false, 1}, {true, 1}} {
				filters[int32](r, n, p)
			}
			if !r.slow {
				filters[[3]uint8](r, n, reddish{})
			}
		}
	})
}

func TestAPredicateThatFailsNamesItsLine(t *testing.T) {
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		r := newRig(t, d)
		out, count := buffer.New[int32](r.g, 40), buffer.New[int](r.g, 1)
		r.submit(algorithm.Compact(buffer.New[int32](r.g, 40), multipleOf{}, out, count))
		if err := r.q.Wait(t.Context()); !errors.Is(err, kernel.ErrDivide) || sluicetest.IsCUDA(d) && !strings.Contains(err.Error(), "compact_test.go:24") {
			t.Errorf("got %v", err)
		}
		_ = errors.Join(out.Discard(), count.Discard()) // they are spoiled
	})
}

func TestAPredicateThatIsNotTranslatedRunsOnlyAsGo(t *testing.T) {
	filters[int32](newRig(t, device.Host()), 1000, unlisted{})
	r := newRig(t, sluicetest.CUDA(t))
	err := r.q.Submit(unseen(buffer.New[int32](r.g, 1), unlisted{}, buffer.New[int32](r.g, 1), buffer.New[int](r.g, 1)))
	if !errors.Is(err, device.ErrUnsupported) || !strings.Contains(err.Error(), "run sluice gen") {
		t.Errorf("got %v", err)
	}
}

func unseen[P interface{ Keep(int32) bool }](x *buffer.Buffer[int32], p P, out *buffer.Buffer[int32], count *buffer.Buffer[int]) queue.Group {
	return algorithm.Compact(x, p, out, count)
}

type huge257 [257]byte

func (huge257) Keep(int32) bool { return true }

func TestAMisusedCompactionIsRefusedAtSubmit(t *testing.T) {
	r := newRig(t, device.Host())
	x, out, counts := buffer.New[int32](r.g, 4), buffer.New[int32](r.g, 4), buffer.New[int](r.g, 2)
	count, p := counts.Slice(0, 1), multipleOf{divisor: 2}
	for want, group := range map[string]queue.Group{
		"output has 3 elements, and the input 4": unseen(x, p, out.Slice(0, 3), count),
		"count has 2 elements":                   unseen(x, p, out, counts),
		"a second time":                          unseen(x, p, x, count),
		"is nil":                                 unseen(x, p, nil, count),
		"holds a Go pointer":                     unseen(x, &p, out, count),
		"has 257 bytes":                          unseen(x, huge257{}, out, count),
	} {
		if err := r.q.Submit(group); !errors.Is(err, graph.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an invalid use with %q", err, want)
		}
	}
}

func TestARecordedCompactionFollowsItsInput(t *testing.T) {
	onFastDevices(t, func(r rig) {
		x, out, count := buffer.New[int32](r.g, 100), guard(r, make([]int32, 100)), guard(r, []int{0})
		recording, err := r.q.Record(func(q *queue.Queue) error {
			return q.Submit(algorithm.Partition(x, multipleOf{divisor: 2}, out.view, count.view))
		})
		if err != nil {
			r.Fatal(err)
		}
		defer recording.Close() //nolint:errcheck // the graph's end checks for leaks
		for v, kept := range []int{100, 0} {
			r.submit(buffer.Fill(x, int32(v)), recording.Replay())
			out.expect(r, "output", slices.Repeat([]int32{int32(v)}, 100), sameBits)
			count.expect(r, "count", []int{kept}, sameBits)
		}
	})
}
