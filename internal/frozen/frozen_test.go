package frozen

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	one "github.com/sluice/sluice/internal/frozen/testdata/convention1"
	two "github.com/sluice/sluice/internal/frozen/testdata/convention2"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
	"github.com/sluice/sluice/stream"
)

type floats = *buffer.Buffer[float32]

// constructors are those of one folder.
type constructors struct {
	axpy    func(int, float32, floats, floats) queue.Group
	tint    func(int, int, [2]uint8, *buffer.Image[[4]uint8], *buffer.Image[float32]) queue.Group
	reverse func(int, *buffer.Buffer[int32], *buffer.Buffer[int64]) queue.Group
	report  func(*stream.Stream, float64) queue.Group
	survey  func(int, floats, floats, *buffer.Buffer[int32], *buffer.Buffer[uint32], ...reduction.Option) queue.Group
	census  func(int, int, floats, ...reduction.Option) queue.Group
}

var conventions = map[string]constructors{
	"1": {one.Axpy[float32], one.Tint, one.Reverse, one.Report, one.Survey, one.Census},
	"2": {two.Axpy[float32], two.Tint, two.Reverse, two.Report, two.Survey, two.Census},
}

func load[T any](t *testing.T, b *buffer.Buffer[T]) []T {
	t.Helper()
	got, err := b.Load(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func expect[T comparable](t *testing.T, b *buffer.Buffer[T], want ...T) {
	t.Helper()
	if got := load(t, b); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFilesOfEveryConventionStillRun(t *testing.T) {
	for name, k := range conventions {
		t.Run(name, func(t *testing.T) { sluicetest.Each(t, k.test) })
	}
}

func (k constructors) test(t *testing.T, d device.Device) {
	g := sluicetest.Graph(t)
	q := sluicetest.Queue(t, g, d)
	const n = 41
	x, y := buffer.Clone(g, slices.Repeat([]float32{2}, n)), buffer.Clone(g, slices.Repeat([]float32{1}, n))
	pixels, tinted := buffer.Clone(g, [][4]uint8{{0, 1}, {0, 2}, {0, 3}, {0, 4}}), buffer.NewImage[float32](g, 2, 2)
	numbers, groups := buffer.Clone(g, slices.Repeat([]int32{0, 1, 2, 3, 4, 5, 6, 7}, 2)), buffer.New[int64](g, 1)
	if err := q.Submit(k.axpy(0, 3, x, y)); sluicetest.IsCUDA(d) && strings.Contains(t.Name(), "/1/") {
		if !errors.Is(err, device.ErrUnsupported) || !strings.Contains(err.Error(), "run go generate") {
			t.Errorf("convention 1 carries only OpenCL C, but got %v", err)
		}
		return
	}
	var text strings.Builder
	sluicetest.Submit(t, q,
		k.axpy(n-1, 3, x.Slice(1, n), y), k.tint(2, 2, [2]uint8{9, 1}, buffer.ImageOver(pixels, 2, 2, 2), tinted),
		k.reverse(2, numbers, groups), k.report(stream.New(&text), 0.1))
	expect(t, y, append(slices.Repeat([]float32{7}, n-1), 1)...)
	expect(t, tinted.Buffer(), 4, 16, 16, 64)
	expect(t, numbers, slices.Repeat([]int32{7, 6, 5, 4, 3, 2, 1, 0}, 2)...)
	expect(t, groups, 2)
	if err := q.Wait(t.Context()); err != nil || text.String() != "x is 0.1\n" {
		t.Errorf("printed %q: %v", text.String(), err)
	}
	if sums := k.sums(t, q); math.Abs(float64(sums[0])/20000-1) > 1e-6 || math.Abs(float64(sums[1])/(8*50*9*5.5/3)-1) > 1e-6 {
		t.Errorf("the sums are %v", sums)
	}
	for want, group := range map[error]queue.Group{kernel.ErrIndex: k.axpy(n+1, 3, x, y), kernel.ErrDivide: k.reverse(1, numbers, groups)} {
		if err := errors.Join(q.Submit(group), q.Wait(t.Context())); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

// sums runs the kernels that reduce, and returns their inexact results.
func (k constructors) sums(t *testing.T, q *queue.Queue) []float32 {
	const n = 30000
	g := q.Graph()
	sums, bins, last := buffer.New[float32](g, 2), buffer.New[int32](g, 3), buffer.New[uint32](g, 1)
	sluicetest.Submit(t, q,
		k.survey(n, buffer.Clone(g, slices.Repeat([]float32{0.5, 1, 1.5}, n/3)), sums.Slice(0, 1), bins, last, reduction.AccumulateInto(last)),
		k.census(50, 9, sums.Slice(1, 2)))
	expect(t, bins, n/3, n/3, n/3)
	expect(t, last, n-1)
	return load(t, sums)
}

// The strict driver runs the Go that was committed, and the host the code that is made today.
func TestTodaysMachineCodeGivesTheBitsOfCommittedGo(t *testing.T) {
	portable, _ := sluicetest.Strict(t)
	g := sluicetest.Graph(t)
	want, got := conventions["2"].sums(t, sluicetest.Queue(t, g, portable)), conventions["2"].sums(t, sluicetest.Queue(t, g, device.Host()))
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
