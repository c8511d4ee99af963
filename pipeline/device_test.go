package pipeline_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver/strict"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/queue"
)

// A division is n copies of 60, to be divided on a device.
type division struct {
	n  int
	by int32
}

func divide(_ context.Context, job *pipeline.Job, d division) ([]int32, error) {
	data := slices.Repeat([]int32{60}, d.n)
	in, middle, out := pipeline.Input(job, data), pipeline.Scratch[int32](job, d.n), pipeline.Output(job, data)
	return data, job.Submit(AddQuotient(d.n, in, d.by, middle), AddQuotient(d.n, middle, 1, out))
}

func hostTask(task func(context.Context) error) queue.Group {
	return func(h *queue.Handler) { h.HostTask(task) }
}

func TestAKernelsFailureBelongsToItsItemAlone(t *testing.T) {
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		for _, workers := range []int{1, 3} {
			var items []division
			var want [][]int32
			var failing, skipped []int
			for i := range 30 {
				item := division{n: []int{256, 64, 1024, 0, 512, 2048, 128}[i%7], by: int32(i % 4)}
				if items = append(items, item); item.by == 0 && item.n > 0 {
					failing = append(failing, i)
				} else {
					want = append(want, slices.Repeat([]int32{60 / max(item.by, 1)}, item.n))
				}
			}
			g := sluicetest.Graph(t)
			source := pipeline.From(g, slices.Values(items), pipeline.SkipFailed(func(e *pipeline.ItemError) {
				if skipped = append(skipped, e.Index); !errors.Is(e, kernel.ErrDivide) {
					t.Errorf("got %v", e)
				}
			}))
			got, err := collect(t.Context(), pipeline.Device(source, "divide", divide, pipeline.On(d), pipeline.Workers(workers)))
			check(t, err)
			equal(t, "skipped", skipped, failing)
			if !slices.EqualFunc(got, want, slices.Equal) {
				t.Errorf("with %d workers the results are wrong", workers)
			}
			holdsNothing(t, g)
			check(t, g.Close())
		}
	})
}

func TestBuffersAreReusedAndOnlyAnItemsOwnDataMoves(t *testing.T) {
	d, _ := sluicetest.Strict(t)
	g := sluicetest.Graph(t)
	items, bytes := []division{{4096, 1}}, int64(4*4096)
	for i := range 50 {
		items, bytes = append(items, division{1 + i*70, 1}), bytes+int64(4*(1+i*70))
	}
	var allocations []int64
	source := pipeline.From(g, slices.Values(items), pipeline.InFlight(1))
	for _, err := range pipeline.Device(source, "divide", divide, pipeline.On(d), pipeline.Workers(1)).All(t.Context()) {
		check(t, err)
		s := g.Stats()
		if allocations = append(allocations, s.NativeAllocations); s.Buffers != 3 {
			t.Fatalf("%d buffers are alive, want 3", s.Buffers)
		}
	}
	if first, last := allocations[0], allocations[len(items)-1]; last != first {
		t.Errorf("allocations went from %d to %d", first, last)
	}
	if s := g.Stats(); s.BytesUploaded != bytes || s.BytesDownloaded != bytes {
		t.Errorf("%d bytes went up and %d down, want %d", s.BytesUploaded, s.BytesDownloaded, bytes)
	}
}

func TestAnItemTooLargeForTheDeviceSpoilsNoOther(t *testing.T) {
	d, _ := sluicetest.Strict(t, strict.Memory(1<<20))
	var skipped []int
	items := slices.Values([]division{{8, 1}, {3 << 16, 1}, {8, 1}, {1 << 20, 1}, {8, 1}})
	source := pipeline.From(sluicetest.Graph(t), items, pipeline.SkipFailed(func(e *pipeline.ItemError) {
		if skipped = append(skipped, e.Index); !errors.Is(e, device.ErrOutOfMemory) {
			t.Errorf("got %v", e)
		}
	}))
	check(t, pipeline.Device(source, "divide", divide, pipeline.On(d), pipeline.Workers(1)).Run(t.Context()))
	equal(t, "skipped", skipped, []int{1, 3})
}

func TestEveryWorkerOfEveryDeviceHoldsAnItemAtOnce(t *testing.T) {
	a, _ := sluicetest.Strict(t)
	b, _ := sluicetest.Strict(t)
	var arrived sync.WaitGroup
	arrived.Add(6)
	p := pipeline.Device(pipeline.From(sluicetest.Graph(t), upTo(6)), "meet",
		func(_ context.Context, job *pipeline.Job, _ int) (device.Device, error) {
			return job.Queue().Device(), job.Submit(hostTask(func(context.Context) error {
				arrived.Done()
				arrived.Wait()
				return nil
			}))
		}, pipeline.On(a, b))
	got, err := collect(t.Context(), p)
	check(t, err)
	if onB := slices.DeleteFunc(got, func(d device.Device) bool { return d == a }); len(onB) != 3 {
		t.Errorf("%d of 6 items went to the second device", len(onB))
	}
}

func TestALostDeviceTakesNoFurtherItemsUnlessItIsTheLast(t *testing.T) {
	a, first := sluicetest.Strict(t)
	b, second := sluicetest.Strict(t)
	g := graph.New()
	defer g.Close() //nolint:errcheck // it may tell of the lost devices
	var skipped []int
	source := pipeline.From(g, upTo(20), pipeline.InFlight(1), pipeline.SkipFailed(func(e *pipeline.ItemError) {
		if skipped = append(skipped, e.Index); !errors.Is(e, device.ErrLost) {
			t.Errorf("got %v", e)
		}
	}))
	for out, err := range pipeline.Device(source, "echo", echo, pipeline.On(a, b)).All(t.Context()) {
		check(t, err)
		switch out[0] {
		case 3:
			first.Lose()
		case 16:
			second.Lose()
		}
	}
	equal(t, "skipped", skipped, []int{4, 17, 18, 19})
}

func TestStoppingEarlyLeavesNothing(t *testing.T) {
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		for how, want := range map[string]error{
			"break": nil, "cancel": context.Canceled, "error": errBad, "command": errBad, "panic": graph.ErrPanic, "caller's panic": nil,
		} {
			g := sluicetest.Graph(t)
			p := pipeline.Device(pipeline.From(g, upTo(math.MaxInt)), "echo", func(ctx context.Context, job *pipeline.Job, i int) ([]int, error) {
				out, err := echo(ctx, job, i)
				switch {
				case i > 5: // commands that are running when the pipeline stops, and then fail
					err = job.Submit(hostTask(func(context.Context) error { <-ctx.Done(); return ctx.Err() }))
				case i == 5 && how == "error":
					err = errBad
				case i == 5 && how == "command":
					err = job.Submit(hostTask(func(context.Context) error { return errBad }))
				case i == 5 && how == "panic":
					panic("five")
				}
				return out, err
			}, pipeline.On(d), pipeline.Workers(8))
			if err := stopAtFive(t.Context(), p, how); !errors.Is(err, want) {
				t.Errorf("%s: got %v, want %v", how, err, want)
			}
			holdsNothing(t, g)
			check(t, g.Close())
		}
	})
}

func stopAtFive(ctx context.Context, p *pipeline.Pipeline[[]int], how string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if how == "caller's panic" {
		defer func() { _ = recover() }()
	}
	for out, err := range p.All(ctx) {
		switch {
		case err != nil:
			return err
		case out[0] < 5:
		case how == "cancel":
			cancel()
		case how == "break":
			return nil
		default:
			panic(how)
		}
	}
	return errors.New("the pipeline ended by itself")
}

func TestCancellingFreesAPipelineFromAStuckDevice(t *testing.T) {
	d, stuck := sluicetest.Strict(t)
	g := sluicetest.Graph(t)
	ctx, cancel := context.WithCancel(t.Context())
	err := pipeline.Device(pipeline.From(g, upTo(1)), "echo", func(ctx context.Context, job *pipeline.Job, i int) ([]int, error) {
		defer cancel()
		stuck.Pause()
		return echo(ctx, job, i)
	}, pipeline.On(d)).Run(ctx)
	stuck.Resume()
	if !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "left to the graph") {
		t.Errorf("got %v", err)
	}
}

func TestADeviceStagesTimeIncludesItsCommands(t *testing.T) {
	const items, each = 6, 5 * time.Millisecond
	var turn sync.Mutex
	p := pipeline.Device(pipeline.From(sluicetest.Graph(t), upTo(items)), "slow", func(_ context.Context, job *pipeline.Job, i int) (int, error) {
		return i, job.Submit(hostTask(func(context.Context) error {
			turn.Lock()
			defer turn.Unlock()
			time.Sleep(each)
			return nil
		}))
	}, pipeline.On(device.Host()), pipeline.Workers(50))
	check(t, p.Run(t.Context()))
	// A busy machine can only lower the rate, and idle workers must not raise it.
	if s := p.Stats()[1]; s.Busy < items*each || s.Rate <= 0 || s.Rate > 1/each.Seconds() {
		t.Errorf("the stage reports %+v", s)
	}
}

func TestAJobKeepsItsFirstErrorAndEndsWithItsStage(t *testing.T) {
	var kept *pipeline.Job
	err := pipeline.Device(pipeline.From(sluicetest.Graph(t), upTo(1)), "careless", func(_ context.Context, job *pipeline.Job, i int) (int, error) {
		kept = job
		pipeline.Scratch[int](job, -1)
		return i, nil
	}, pipeline.On(device.Host())).Run(t.Context())
	if !errors.Is(err, graph.ErrInvalid) {
		t.Errorf("a buffer of -1 elements gave %v", err)
	}
	if err := kept.Submit(buffer.Fill(pipeline.Input(kept, []int{1}), 0)); !errors.Is(err, graph.ErrClosed) {
		t.Errorf("a job that is over gave %v", err)
	}
}

func TestAWaitForTheGraphDoesNotHideAnItemsFailure(t *testing.T) {
	g := sluicetest.Graph(t)
	err := pipeline.Device(pipeline.From(g, upTo(1)), "divide", func(ctx context.Context, job *pipeline.Job, _ int) ([]int32, error) {
		out, err := divide(ctx, job, division{n: 4, by: 0})
		_ = g.Wait(ctx) // as another part of the program might
		return out, err
	}, pipeline.On(device.Host())).Run(t.Context())
	if !errors.Is(err, kernel.ErrDivide) {
		t.Errorf("got %v", err)
	}
}

func TestAJobsBufferCannotBePassedToTheNextStage(t *testing.T) {
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		for _, own := range []bool{false, true} {
			g := sluicetest.Graph(t)
			filled := pipeline.Device(pipeline.From(g, upTo(3)), "fill",
				func(_ context.Context, job *pipeline.Job, i int) (*buffer.Buffer[int], error) {
					b := pipeline.Scratch[int](job, 1)
					if own {
						b = buffer.New[int](g, 1)
					}
					return b, job.Submit(buffer.Fill(b, i))
				}, pipeline.On(d))
			got, err := collect(t.Context(), pipeline.Host(filled, "load", func(ctx context.Context, b *buffer.Buffer[int]) ([]int, error) {
				data, err := b.Load(ctx)
				return data, errors.Join(err, b.Close())
			}))
			if own {
				check(t, err)
				equal(t, "buffers of the stage's own", slices.Concat(got...), []int{0, 1, 2})
			} else if len(got) > 0 || !errors.Is(err, graph.ErrClosed) {
				t.Errorf("got %v, %v", got, err)
			}
		}
	})
}
