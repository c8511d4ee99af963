package fuse_test

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/native"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type Floats = buffer.Buffer[float32]

// n is the size of most ranges.
const n = 1000

// A rig is a graph that is traced, with some buffers of n elements. Element i of x is i.
type rig struct {
	*sluicetest.Rig
	trace, dot   sluicetest.Text
	x, y, z, sum *Floats
}

func newRig(t *testing.T, d device.Device, options ...queue.Option) *rig {
	r := new(rig)
	r.Rig = sluicetest.NewRig(t, d, graph.Trace(&r.trace), graph.DOT(&r.dot)).Sibling(options...)
	r.x, r.y, r.z = buffer.Clone(r.Graph, ramp(n, 1, 0)), r.floats(n), r.floats(n)
	r.sum = r.floats(1)
	return r
}

func onDevices(t *testing.T, test func(*rig)) {
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		if d.Info().Kind == device.KindCPU { // which compiles each fused kernel slowly
			sluicetest.Long(t)
		}
		test(newRig(t, d))
	})
}

func ramp(n int, a, b float32) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = a*float32(i) + b
	}
	return values
}

func (r *rig) floats(n int) *Floats { return buffer.New[float32](r.Graph, n) }

func (r *rig) record(groups ...queue.Group) *queue.Recording {
	r.Helper()
	return r.Record(func(r *sluicetest.Rig) { r.Submit(groups...) })
}

func (r *rig) want(b *Floats, values ...float32) {
	r.Helper()
	got, err := b.Load(r.Ctx)
	r.OK(err)
	sluicetest.Same(r, "buffer", got, values)
}

var slice = regexp.MustCompile(`"name":"([^"]*)"[^\n]*"cat":"command"`)

// ran closes the graph, and wants the commands on its timeline to have some names, in any order.
func (r *rig) ran(names ...string) {
	r.Helper()
	r.OK(r.Graph.Close())
	var got []string
	for _, match := range slice.FindAllStringSubmatch(r.trace.String(), -1) {
		if match[1] != "replay" {
			got = append(got, match[1])
		}
	}
	slices.Sort(got)
	sluicetest.Same(r, "what ran", slices.Compact(got), slices.Sorted(slices.Values(names)))
}

// spoil returns a host task that fails to write a buffer.
func spoil(b *Floats) queue.Group {
	return func(h *queue.Handler) {
		b.Write(h)
		h.HostTask(func(context.Context) error { return sluicetest.ErrBoom })
	}
}

func TestElementWiseStepsAndTheirReductionRunAsOneKernel(t *testing.T) {
	onDevices(t, func(r *rig) {
		r.Do(r.record(Affine(n, 2, 1, r.x, r.y), Scale(n, 3, r.y), Add(n, r.x, r.y, r.z), Total(n, r.z, r.sum)).Replay())
		r.want(r.y, ramp(n, 6, 3)...)
		r.want(r.z, ramp(n, 7, 3)...)
		r.want(r.sum, 7*n*(n-1)/2+3*n)
		r.ran("fused: affine, scale, add, total")
		drawn := regexp.MustCompile(`(?s)label="fused: affine, scale, add, total.*(does the work of.*){4}`)
		sluicetest.Equal(r, "it is drawn", drawn.MatchString(r.dot.String()), true)
	})
}

func TestAReadyMadeReductionClosesAKernel(t *testing.T) {
	for _, d := range []device.Device{device.Host(), sluicetest.CUDA(t)} {
		r := newRig(t, d)
		recording := r.record(Affine(n, 2, 1, r.x, r.y), reduction.Sum(r.y, r.sum))
		r.OK(r.y.Close())
		r.Do(recording.Replay())
		r.want(r.sum, n*n)
		r.ran("fused: affine, Sum")
	}
}

func TestAFusedReadyMadeReductionKeepsItsBits(t *testing.T) {
	const size = 1<<19 + 77
	results := func(options ...queue.Option) (*rig, []float32) {
		r := newRig(t, device.Host(), options...)
		x, between, y, out := buffer.Clone(r.Graph, ramp(size, 0.37, -9)), r.floats(size), r.floats(size), r.floats(3)
		at := r.Ints(sluicetest.Count(size)...)
		recording := r.record(
			Wave(size, x, between), Affine(size, 3, 1, between, y), reduction.Sum(y, out.Slice(0, 1), reduction.Accumulate()),
			Affine(size, 0.3, 1, x, y), reduction.Dot(x, y, out.Slice(1, 2)),
			Gather(size, at, x, y), reduction.Max(y, out.Slice(2, 3)))
		r.OK(errors.Join(between.Close(), y.Close()))
		r.Do(recording.Replay(), recording.Replay())
		values, err := out.Load(r.Ctx)
		r.OK(err)
		r.Submit(buffer.Fill(at.Slice(size-1, size), -1), recording.Replay())
		r.Is(r.Wait(), kernel.ErrIndex, `command "gather" failed: kernels_test.go:`)
		return r, values
	}
	r, fused := results()
	_, unfused := results(queue.NoFusion())
	sluicetest.Same(t, "results", fused, unfused)
	r.ran("fused: wave, affine, Sum", "fused: affine, Dot", "fused: gather, Max", "fill")
}

func TestAShortReductionKeepsItsBitsInALongerKernel(t *testing.T) {
	const size = 2500
	total := func(options ...queue.Option) []float32 {
		r := newRig(t, sluicetest.CUDA(t), options...)
		x, y, out := buffer.Clone(r.Graph, ramp(size, 0.37, -9)), r.floats(size), r.floats(1)
		r.Do(r.record(Wave(size, x, y), Affine(size, 3, 1, y, y), Wave(size, y, y), reduction.Sum(y, out)).Replay())
		values, err := out.Load(r.Ctx)
		r.OK(err)
		return values
	}
	sluicetest.Same(t, "the sum", total(), total(queue.NoFusion()))
}

func TestNoFusionRunsEachStep(t *testing.T) {
	r := newRig(t, device.Host(), queue.NoFusion())
	r.Do(r.record(Affine(n, 2, 1, r.x, r.y), Scale(n, 3, r.y)).Replay())
	r.ran("affine", "scale")
}

func TestOnlyStepsThatKeepToTheirOwnItemsFuse(t *testing.T) {
	for name, c := range map[string]struct {
		steps func(*rig) []queue.Group
		ran   []string
	}{
		"a neighbour of what was written": {func(r *rig) []queue.Group {
			return []queue.Group{Scale(n, 2, r.x), Slope(n, r.x, r.y), Scale(n, 2, r.y)}
		}, []string{"scale", "fused: slope, scale"}},
		"a neighbour of what will be written": {func(r *rig) []queue.Group {
			return []queue.Group{Slope(n, r.x, r.y), Scale(n, 2, r.x)}
		}, []string{"slope", "scale"}},
		"views that overlap": {func(r *rig) []queue.Group {
			return []queue.Group{Scale(n-1, 2, r.x.Slice(0, n-1)), Scale(n-1, 2, r.x.Slice(1, n))}
		}, []string{"scale"}},
		"two views of the same elements": {func(r *rig) []queue.Group {
			return []queue.Group{Scale(n-1, 2, r.x.Slice(1, n)), Scale(n-1, 2, r.x.Slice(1, n))}
		}, []string{"fused: scale, scale"}},
		"another range": {func(r *rig) []queue.Group {
			return []queue.Group{Scale(n, 2, r.x), Scale(n-1, 2, r.x)}
		}, []string{"scale"}},
		"nothing in common": {func(r *rig) []queue.Group {
			return []queue.Group{Scale(n, 2, r.x), Scale(n, 2, r.y)}
		}, []string{"scale"}},
		"a tree": {func(r *rig) []queue.Group {
			return []queue.Group{Scale(n, 2, r.x), Wave(n, r.y, r.y), Add(n, r.x, r.y, r.z)}
		}, []string{"fused: scale, wave, add"}},
		"loops that could overlap": {func(r *rig) []queue.Group {
			return []queue.Group{Smooth(n, 9, r.x), Smooth(n, 9, r.y), Add(n, r.x, r.y, r.z)}
		}, []string{"smooth", "fused: smooth, add"}},
		"a reduction's result": {func(r *rig) []queue.Group {
			return []queue.Group{Scale(n, 2, r.x), Total(n, r.x, r.sum), Offset(n, r.sum, r.x), Scale(n, 2, r.x)}
		}, []string{"fused: scale, total", "fused: offset, scale"}},
		"a step that may fail": {func(r *rig) []queue.Group {
			at := r.Ints(sluicetest.Count(n)...)
			return []queue.Group{Scale(n, 2, r.y), Gather(n, at, r.x, r.y), Total(n, r.y, r.sum)}
		}, []string{"scale", "fused: gather, total"}},
		"rows of another width": {func(r *rig) []queue.Group {
			m := buffer.NewImage[float32](r.Graph, 10, 10)
			return []queue.Group{Shade(10, 10, 20, r.x, m), Unshade(10, 10, 20, m, r.y)}
		}, []string{"shade", "unshade"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, device.Host())
			r.Do(r.record(c.steps(r)...).Replay())
			r.ran(c.ran...)
		})
	}
}

func TestALongChainBecomesSeveralKernels(t *testing.T) {
	onDevices(t, func(r *rig) {
		var steps []queue.Group
		for i := range 100 {
			next := r.floats(n)
			steps, r.x = append(steps, Affine(n, 1, float32(i), r.x, next)), next
		}
		r.Do(r.record(steps...).Replay())
		r.want(r.x, ramp(n, 1, 100*99/2)...)
		r.ran("fused: affine"+strings.Repeat(", affine", 10), "affine")
	})
}

func TestImagesAndStructsFuse(t *testing.T) {
	onDevices(t, func(r *rig) {
		const width, height = 40, n / 40
		padded, p := buffer.ImageOver(r.floats(2*n), width, height, width+3), buffer.New[particle](r.Graph, n)
		recording := r.record(
			Shade(width, height, width, r.x, padded), Unshade(width, height, width, padded, r.y),
			Launch(n, r.x, p), Move(n, p), Land(n, p, r.z))
		r.OK(p.Close())
		r.Do(recording.Replay())
		shaded := ramp(n, width, -height)
		for i := range shaded {
			shaded[i] += float32(i / width * width)
		}
		r.want(r.y, shaded...)
		r.want(r.z, ramp(n, 2, 1)...)
		r.ran("fused: shade, unshade", "fused: launch, move, land")
	})
}

func runsGo(d device.Device) bool {
	own, _ := port.Device(d).Driver()
	return own.Info().RunsGo
}

// elides reports whether a device's fused kernels can do without a buffer.
func elides(d device.Device) bool {
	return !runsGo(d) || d == device.Host() && native.Lanes() > 0
}

func TestAClosedBufferThatOnlyCarriesValuesIsNeverAllocated(t *testing.T) {
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		if !elides(d) {
			t.Skip("portable Go needs memory for every buffer")
		}
		size := 1 << 20
		if sluicetest.IsFake(d) {
			size = 1 << 14
		}
		r := sluicetest.NewRig(t, d)
		x, sum := buffer.Clone(r.Graph, slices.Repeat([]float32{1}, size)), buffer.New[float32](r.Graph, 1)
		r.Do(Total(size, x, sum))
		heap, allocations := sluicetest.Heap(), r.Graph.Stats().NativeAllocations
		a, b := buffer.New[float32](r.Graph, size), buffer.New[float32](r.Graph, size)
		var step *event.Event
		recording := r.Record(func(r *sluicetest.Rig) {
			for range 2 {
				step = r.Event(Affine(size, 2, 0, x, a))
				r.Submit(Add(size, a, x, b), Scale(size, 2, b), Total(size, b, sum))
			}
			r.OK(a.Close())
		})
		r.OK(b.Close())
		r.Do(recording.Replay(), recording.Replay(queue.Replace(step, Affine(size, 3, 0, x, a))))
		got, err := sum.Load(r.Ctx)
		r.OK(err)
		sluicetest.Equal(t, "the sum", got[0], float32(8*size))
		if more := sluicetest.Heap() - heap; r.OnHost() && more >= int64(4*size) {
			t.Errorf("the heap grew by %d bytes", more)
		}
		if more := r.Graph.Stats().NativeAllocations - allocations; more > 1 { // a second reduction's scratch
			t.Errorf("the device made %d more allocations", more)
		}
		r.OK(recording.Close())
	})
}

func TestAClosedBufferKeepsWhatAnythingCanStillRead(t *testing.T) {
	closing := func(r *rig, b *Floats, groups ...queue.Group) *queue.Recording {
		defer func() { r.OK(b.Close()) }()
		return r.record(groups...)
	}
	for name, test := range map[string]func(*rig){
		"the next replay": func(r *rig) {
			recording := closing(r, r.y, Add(n, r.x, r.y, r.y), Affine(n, 1, 0, r.y, r.z))
			r.Do(recording.Replay(), recording.Replay())
		},
		"a later step": func(r *rig) {
			r.Do(closing(r, r.y, Affine(n, 1, 0, r.x, r.y), Scale(n, 2, r.y), buffer.Copy(r.z, r.y)).Replay())
		},
		"another recording": func(r *rig) {
			reader := r.record(buffer.Copy(r.z, r.y))
			r.Do(closing(r, r.y, Affine(n, 1, 0, r.x, r.y), Scale(n, 2, r.y)).Replay(), reader.Replay())
		},
		"a buffer in its place": func(r *rig) {
			recording := closing(r, r.y, Affine(n, 1, 0, r.x, r.y), Scale(n, 2, r.y))
			r.Do(recording.Replay(), recording.Replay(buffer.Rebind(r.y, r.z)))
		},
		"a replacement that writes less": func(r *rig) {
			var step *event.Event
			recording := r.Record(func(in *sluicetest.Rig) {
				step = in.Event(Add(n, r.x, r.x, r.y))
				in.Submit(Affine(n, 1, 0, r.y, r.z))
			})
			r.OK(r.y.Close())
			r.Do(recording.Replay(), recording.Replay(queue.Replace(step, Add(1, r.x, r.x, r.y))))
		},
	} {
		t.Run(name, func(t *testing.T) {
			onDevices(t, func(r *rig) {
				test(r)
				r.want(r.z, ramp(n, 2, 0)...)
			})
		})
	}
}

func TestAFailedCheckNamesItsStepAndLineAndSkipsTheRest(t *testing.T) {
	onDevices(t, func(r *rig) {
		at := sluicetest.Count(n)
		at[700] = n
		recording := r.record(Gather(n, r.Ints(at...), r.x, r.y), Total(n, r.y, r.sum))
		replay := r.Event(recording.Replay())
		r.Receives(replay.Done())
		replay.Release()
		_, err := r.sum.Load(r.Ctx)
		r.Is(err, kernel.ErrIndex, `command "gather" failed`)
		r.Is(r.Wait(), kernel.ErrIndex, `command "gather" failed: kernels_test.go:`, "item 700: index out of range [1000]")
		if r.OnHost() {
			r.want(r.sum, 0)
		}
		r.ran("fused: gather, total")
	})
}

func TestOnlyTheStepsThatNeedSpoiledDataAreSkipped(t *testing.T) {
	onDevices(t, func(r *rig) {
		recording := r.record(Scale(n, 2, r.x), Add(n, r.x, r.y, r.z))
		r.Submit(spoil(r.y))
		replay := r.Event(recording.Replay())
		r.Is(replay.Wait(r.Ctx), graph.ErrSkipped, `command "add" skipped`, "boom")
		replay.Release()
		r.want(r.x, ramp(n, 2, 0)...)
		r.Do(buffer.Fill(r.y, 1), buffer.Fill(r.z, 0), recording.Replay())
		r.want(r.z, ramp(n, 4, 1)...)
		r.ran("host task", "scale", "fill", "fused: scale, add")
	})
}

func TestFusionMakesNoStepWaitForATaskThatWaitsForIt(t *testing.T) {
	onDevices(t, func(r *rig) {
		meet := r.Rendezvous(2)
		r.Do(r.record(
			func(h *queue.Handler) { r.y.Write(h); h.HostTask(meet) },
			Scale(n, 2, r.x), Add(n, r.x, r.y, r.z), Scale(n, 2, r.z),
			func(h *queue.Handler) { r.x.Read(h); h.HostTask(meet) },
		).Replay())
		r.ran("host task", "scale", "fused: add, scale")
	})
}

func TestRecordingTheSameStepsAgainBuildsNothing(t *testing.T) {
	d, _ := sluicetest.Strict(t)
	r, first := newRig(t, d), 0
	for i := range 30 {
		recording := r.record(Scale(n, float32(i), r.x), Scale(n, 3, r.x))
		r.Do(recording.Replay())
		r.OK(recording.Close())
		first = cmp.Or(first, r.Graph.Stats().NativeObjects)
	}
	r.Eventually("the device has no more objects than at first", func() bool { return r.Graph.Stats().NativeObjects <= first })
}

func TestAFaultInAnyCallOfTheDriverSpoilsAResultOrLeavesItRight(t *testing.T) {
	for _, fault := range []error{driver.ErrOutOfMemory, driver.ErrLost, sluicetest.ErrBoom} {
		for call, more := 1, true; more; call++ {
			d, control := sluicetest.Strict(t)
			control.FailCall(call, fault)
			g := graph.New()
			x, y, z := buffer.Clone(g, ramp(n, 1, 0)), buffer.New[float32](g, n), buffer.New[float32](g, 1)
			if err := replayTwice(t.Context(), g, d, Scale(n, 2, x), Affine(n, 1, 1, x, y), Total(n, y, z), Offset(1, z, z)); err == nil {
				const want = (2*n*(n-1) + n) * (1 + 1.0/1024)
				if got, err := z.Load(t.Context()); err == nil && got[0] != want {
					t.Errorf("with %v in call %d, the result is %v, want %v", fault, call, got[0], want)
				}
			} else if !errors.Is(err, fault) {
				t.Errorf("with %v in call %d, the error is %v", fault, call, err)
			}
			_ = g.Close() // the fault may come here
			sluicetest.Equal(t, "what is left alive", g.Stats().Live(), 0)
			more = control.Calls() >= call
		}
	}
}

func replayTwice(ctx context.Context, g *graph.Graph, d device.Device, steps ...queue.Group) error {
	q, err := queue.New(g, d)
	if err != nil {
		return err
	}
	recording, err := q.Record(func(q *queue.Queue) (err error) {
		for _, step := range steps {
			err = errors.Join(err, q.Submit(step))
		}
		return err
	})
	if err != nil {
		return err
	}
	return errors.Join(q.Submit(recording.Replay()), q.Submit(recording.Replay()), q.Wait(ctx))
}

func TestReplaysCanBeSubmittedWhileBuffersAndTheRecordingAreClosed(t *testing.T) {
	onDevices(t, func(r *rig) {
		recording := r.record(Affine(n, 2, 0, r.x, r.y), Add(n, r.x, r.y, r.z))
		r.Submit(recording.Replay())
		r.Together(4, func(i int) (err error) {
			for round := 0; round < 50 && err == nil; round++ {
				switch {
				case i == 0 && round == 10:
					err = r.y.Close()
				case i == 0 && round == 40:
					err = recording.Close()
				default:
					err = r.Queue.Submit(recording.Replay())
				}
			}
			if errors.Is(err, graph.ErrClosed) {
				return nil
			}
			return err
		})
		r.OK(r.Wait())
		r.want(r.z, ramp(n, 3, 0)...)
	})
}
