package algorithm_test

import (
	"cmp"
	"errors"
	"strings"
	"testing"

	"github.com/sluice/sluice/algorithm"
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver/strict"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

type indexed = reduction.Indexed[float32]

func TestRecordedSortsAndSelectionsFollowTheBuffersOfEachReplay(t *testing.T) {
	const n = 1100
	onUndisguisedDevices(t, func(r rig) {
		keys, values := buffer.New[float32](r.g, n), buffer.New[int32](r.g, n)
		best, whole := buffer.New[indexed](r.g, 40), buffer.New[indexed](r.g, 50)
		recording, err := r.q.Record(func(q *queue.Queue) error {
			return errors.Join(
				q.Submit(algorithm.BottomK(keys.Slice(0, 50), 50, whole)),
				q.Submit(algorithm.BottomK(keys, 40, best)),
				q.Submit(algorithm.SortPairs(keys, values)))
		})
		if err != nil {
			r.Fatal(err)
		}
		for range 2 {
			x := mixedKeys[float32](r, n)
			k, v := buffer.Clone(r.g, x), buffer.Clone(r.g, sluicetest.Count(n))
			r.submit(recording.Replay(buffer.Rebind(keys, k), buffer.Rebind(values, v)))
			order, gotKeys, gotValues := stableOrder(x, cmp.Compare), load(r, k), load(r, v)
			for i, index := range order {
				if int(gotValues[i]) != index || !sameBits(gotKeys[i], x[index]) {
					r.Fatalf("pair %d is %v and %d, want %v and %d", i, gotKeys[i], gotValues[i], x[index], index)
				}
			}
			for b, order := range map[*buffer.Buffer[indexed]][]int{best: order, whole: stableOrder(x[:50], cmp.Compare)} {
				for i, got := range load(r, b) {
					if want := (indexed{Index: order[i], Value: x[order[i]]}); !sameIndexed(got, want) {
						r.Fatalf("element %d of the least %d is %v, want %v", i, b.Len(), got, want)
					}
				}
			}
		}
		if err := recording.Close(); err != nil {
			r.Error(err)
		}
	})
}

func TestSortsAndSelectionsRefuseBadArgumentsAtSubmit(t *testing.T) {
	r := newRig(t, device.Host())
	x, closed := buffer.New[float32](r.g, 12), buffer.New[float32](r.g, 12)
	result, closedResult := buffer.New[indexed](r.g, 3), buffer.New[indexed](r.g, 3)
	if err := errors.Join(closed.Close(), closedResult.Close()); err != nil {
		t.Fatal(err)
	}
	var none *buffer.Buffer[float32]
	rows := x.Window(buffer.Box{Width: 4, Height: 3})
	for i, c := range []struct {
		group queue.Group
		says  string
	}{
		{algorithm.Sort(none), "nil"},
		{algorithm.Sort(closed), "closed"},
		{algorithm.Sort(closed.Slice(0, 1)), "closed"},
		{algorithm.SortPairs(none, x), "nil"},
		{algorithm.SortPairs(x, none), "nil"},
		{algorithm.SortPairs(x, closed), "closed"},
		{algorithm.SortPairs(x, result), "12 keys and 3 values"},
		{algorithm.SortPairs(x, x), "overlap"},
		{algorithm.SortPairs(x.Slice(0, 6), x.Slice(5, 11)), "overlap"},
		{algorithm.SortPairs(x, buffer.New[struct{}](r.g, 12)), "no size"},
		{algorithm.TopK(nil, 3, result), "nil"},
		{algorithm.TopK(none, 3, result), "nil"},
		{algorithm.TopK(x, 3, nil), "nil"},
		{algorithm.TopK(closed, 3, result), "closed"},
		{algorithm.TopK(x, 3, closedResult), "closed"},
		{algorithm.TopK(x, -1, result), "k is -1"},
		{algorithm.TopK(x, 2, result), "has 3 elements, and needs 2"},
		{algorithm.BottomK(rows, 5, result), "4 elements of a row"},
		{algorithm.BottomK(rows, 3, result), "has 3 elements, and needs 9"},
	} {
		if err := r.q.Submit(c.group); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("case %d: got %v, want an error that says %q", i, err, c.says)
		}
	}
}

func TestKeysAndValuesMayShareABuffer(t *testing.T) {
	r := newRig(t, device.Host(), graph.Debug())
	x := buffer.Clone(r.g, []int32{3, 1, 2, 30, 10, 20})
	r.submit(algorithm.SortPairs(x.Slice(0, 3), x.Slice(3, 6)))
	sluicetest.Same(t, "the buffer", load(r, x), []int32{1, 2, 3, 10, 20, 30})
}

func TestScratchThatTheDeviceCannotGiveIsAnErrorAtSubmit(t *testing.T) {
	d, _ := sluicetest.Strict(t, strict.Memory(1<<12))
	r := newRig(t, d)
	keys, values := buffer.New[uint8](r.g, 2000), buffer.New[uint8](r.g, 2000)
	for i, group := range []queue.Group{
		algorithm.SortPairs(keys, values),
		algorithm.TopK(keys, 200, buffer.New[reduction.Indexed[uint8]](r.g, 200)),
	} {
		if err := r.q.Submit(group); !errors.Is(err, device.ErrUnsupported) {
			t.Errorf("case %d: got %v, want ErrUnsupported", i, err)
		}
	}
}

func TestSortsAndSelectionsHaveTheirOwnNamesUnlessGivenOne(t *testing.T) {
	r := newRig(t, device.Host())
	x, y, result := buffer.New[float32](r.g, 200), buffer.New[int](r.g, 200), buffer.New[indexed](r.g, 2)
	for name, group := range map[string]queue.Group{
		"Sort": algorithm.Sort(x), "SortPairs": algorithm.SortPairs(x, y),
		"TopK": algorithm.TopK(x, 2, result), "BottomK": algorithm.BottomK(x, 2, result),
	} {
		for want, group := range map[string]queue.Group{name: group, "mine": sluicetest.Named("mine", group)} {
			r.submit(func(h *queue.Handler) {
				group(h)
				sluicetest.Equal(t, "the name", pass.Open(h).Name, want)
			})
		}
	}
}
