package graph_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver/strict"
	"github.com/sluice/sluice/internal/port"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
	"github.com/sluice/sluice/stream"
)

// useEverything runs a program with every kind of resource and every kind of driver
// call, and returns what it was told, first to last. It checks its own results.
func useEverything(ctx context.Context, g *graph.Graph, d device.Device) (told []error) {
	const n, side = 1 << 17, 32
	note := func(err error) bool {
		if err != nil {
			told = append(told, err)
		}
		return err == nil
	}
	q, err := queue.New(g, d)
	if !note(err) {
		return told
	}
	timed, err := queue.New(g, d, queue.Profiling())
	note(err)

	input := slices.Repeat([]float32{1}, n)
	x, y, sum := buffer.Clone(g, input), buffer.New[float32](g, n), buffer.New[float32](g, 1)
	var text bytes.Buffer
	steps := []queue.Group{
		blendGroup(y.Slice(0, side*side), x, 1, true, false),      // an upload, zeroing and a sub-buffer
		blendGroup(y.Slice(1, 3), x.Slice(1, 2), 2, false, false), // staged views
		buffer.Fill(y.Slice(n-side, n), 2),                        // the rest of y is still pristine
		buffer.Copy(y.Slice(n/2, n/2+side), x.Slice(0, side)),
		shadeGroup(squareAt(y, 4096, side), squareAt(x, 1, side), 3), // images, over a buffer and staged
		reduction.Sum(y, sum),                                        // scratch
		tellGroup(stream.New(&text), sum, 7),
	}
	for i, step := range steps {
		e, err := []*queue.Queue{q, timed}[i/5%2].SubmitEvent(step)
		if e.Release(); !note(err) {
			break
		}
	}
	if note(g.Wait(ctx)) && len(told) == 0 {
		const want = (side*side-2)*2 + 2*3 + side*2 + side + side*side*4
		got, err := sum.Load(ctx)
		if note(err) && (got[0] != want || text.String() != fmt.Sprintln(7, want)) {
			note(fmt.Errorf("wrong results: %v and %q, want %v", got, text.String(), want))
		}
	}
	// No command wrote x, so whatever has failed it must be intact.
	if got, err := x.Load(ctx); note(err) && !slices.Equal(got, input) {
		note(errors.New("the input has changed"))
	}
	note(errors.Join(x.Close(), y.Close(), sum.Close(), q.Close(), timed.Close()))
	return told
}

// pageThrough runs a program that evicts ranges and joins them, one command at a time. A command that
// has failed must have left all the others' results intact.
func pageThrough(ctx context.Context, g *graph.Graph, d device.Device) (told []error) {
	const n = 256
	q, err := queue.New(g, d)
	if err != nil {
		return []error{err}
	}
	all := []*st.Ints{buffer.New[int32](g, n), buffer.New[int32](g, 5*n)}
	want := [][]int32{make([]int32, n), make([]int32, 5*n)}
	for _, view := range [][3]int{{0, 0, 32}, {0, 64, 96}, {0, 0, n}, {1, 0, n}, {1, n, 2 * n}, {1, 2 * n, 3 * n}, {1, n / 2, n + 1}, {1, 3 * n, 5 * n}} {
		part, values := all[view[0]].Slice(view[1], view[2]), want[view[0]][view[1]:view[2]]
		if err := errors.Join(q.Submit(st.Update(part, 2, 1)), q.Wait(ctx)); err != nil {
			told = append(told, err)
			if a, err := part.HostOverwrite(ctx); err == nil {
				copy(a.Slice(), values)
				a.Release()
			}
			continue
		}
		for i := range values {
			values[i] = 2*values[i] + 1
		}
	}
	for i, b := range all {
		if got, err := b.Load(ctx); err != nil {
			told = append(told, err)
		} else if !slices.Equal(got, want[i]) {
			return []error{errors.New("wrong results")}
		}
		if err := b.Close(); err != nil {
			told = append(told, err)
		}
	}
	return told
}

func squareAt(b *buffer.Buffer[float32], at, side int) *buffer.Image[float32] {
	return buffer.ImageOver(b.Slice(at, b.Len()), side, side, side)
}

// failEveryCall runs the program once for each driver call that it makes, failing
// that call, and returns how many of the runs gave an error.
func failEveryCall(t *testing.T, injected error, retry bool) (runs, reported int) {
	for _, program := range []program{{useEverything, 0}, {pageThrough, 3 << 10}} {
		n, failed := program.failEveryCall(t, injected, retry)
		runs, reported = runs+n, reported+failed
	}
	return runs, reported
}

type program struct {
	run    func(context.Context, *graph.Graph, device.Device) (told []error)
	memory int64
}

func (p program) failEveryCall(t *testing.T, injected error, retry bool) (runs, reported int) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	for k := 1; ; k++ {
		drv := strict.New()
		d, g := device.Device(port.NewDevice(drv)), graph.New(graph.DeviceMemory(p.memory))
		drv.FailCall(k, injected)
		told := p.run(ctx, g, d)
		if retry && len(told) > 0 {
			if again := p.run(ctx, g, d); len(again) > 0 {
				t.Errorf("call %d: the retry after %v failed: %v", k, told, again)
			}
		}
		if err := g.Shutdown(ctx); err != nil {
			told = append(told, err)
		}
		all := errors.Join(told...)
		if all != nil && !errors.Is(all, injected) || retry && strings.Count(fmt.Sprint(all), injected.Error()) > 1 {
			t.Errorf("call %d: want the injected error once, got: %v", k, all)
		}
		if err := drv.Check(); err != nil || g.Stats().Live() != 0 {
			t.Errorf("call %d: %v; %+v", k, err, g.Stats())
		}
		if drv.Calls() < k {
			return k - 1, reported
		}
		if all != nil {
			reported++
		}
	}
}

func TestAnyDriverCallCanFailWithOneErrorNoLeakAndAWorkingRetry(t *testing.T) {
	runs, reported := failEveryCall(t, errors.New("injected fault"), true)
	// The rest are fences and flushes, for which draining the lane makes up.
	if runs < 50 || reported < runs/2 {
		t.Errorf("only %d of %d failed calls were reported", reported, runs)
	}
}

func TestRunningOutOfMemoryOnceIsMostlyNotEvenNoticed(t *testing.T) {
	runs, reported := failEveryCall(t, device.ErrOutOfMemory, true)
	// Opening, waiting and releasing are not tried twice.
	if reported > runs*2/3 {
		t.Errorf("%d of %d failed calls were reported", reported, runs)
	}
}

func TestADeviceCanBeLostAtAnyCallWithNoHangAndNoLeak(t *testing.T) {
	if runs, reported := failEveryCall(t, device.ErrLost, false); reported < runs/2 {
		t.Errorf("only %d of %d losses were reported", reported, runs)
	}
}
