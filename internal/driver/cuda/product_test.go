package cuda_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver/cuda/fake"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

//go:generate go tool sluice gen

//sluice:kernel
func mark(p kernel.Index3, width, height int, x kernel.InOut[int32]) {
	x[p.X+width*(p.Y+height*p.Z)] += int32(1 + p.X + width*(p.Y+height*p.Z))
}

func TestARangeMayTakeManyGrids(t *testing.T) {
	small := fake.New()
	small.MaxGrid = [3]int{2, 2, 2}
	sizes := map[device.Device][][3]int{
		st.FakeCUDA(t, small): {{5000, 1, 1}, {33, 7, 5}, {1, 1, 300}},
		st.CUDA(t):            {{129, 70_000, 1}},
	}
	for d, sizes := range sizes {
		r := st.NewRig(t, d)
		for _, size := range sizes {
			n := size[0] * size[1] * size[2]
			if st.IsFake(d) && n > 1<<20 {
				continue
			}
			x := buffer.New[int32](r.Graph, n)
			r.Submit(Mark(size[0], size[1], size[2], size[0], size[1], x))
			r.Want(x, st.Count(n + 1)[1:]...)
		}
	}
}

func TestWhatOnlyOpenCLCanRunIsRefusedWithTheRemedy(t *testing.T) {
	r := st.NewRig(t, st.CUDA(t))
	written := kernel.Define(kernel.Spec[struct{}]{Name: "k", OpenCL: "kernel void k() {}"})
	r.Refuses(func(h *queue.Handler) { written.Launch(h, queue.Range1(1), struct{}{}) }, device.ErrUnsupported, "sluice gen", "device.Best()")
	r.Refuses(func(h *queue.Handler) { h.NativeTask(func(queue.Native) error { return nil }) }, device.ErrUnsupported, "CUDATask")
	r.On(device.Host()).Refuses(func(h *queue.Handler) { h.CUDATask(func(queue.Native) error { return nil }) }, device.ErrUnsupported, "cuda")
}

func TestACUDATaskRunsInTheContextWithItsHandles(t *testing.T) {
	library := fake.New()
	r := st.NewRig(t, st.FakeCUDA(t, library))
	x := r.Ints(1, 2, 3)
	r.Do(func(h *queue.Handler) {
		in := x.Slice(2, 3).Read(h)
		h.CUDATask(func(n queue.Native) error {
			if mem, offset := in.Native(n); !library.Bound() || offset != 2 || slices.Contains([]uintptr{mem, n.Context(), n.Queue()}, 0) {
				return errors.New("the context is not current, or a handle is wrong")
			}
			return nil
		})
	})
	r.Submit(func(h *queue.Handler) { h.CUDATask(func(queue.Native) error { panic("oh") }) })
	r.Is(r.Wait(), graph.ErrPanic)
}

func TestAStickyErrorLosesTheDeviceAndLeaksNothing(t *testing.T) {
	library := fake.New()
	d := st.FakeCUDA(t, library)
	t.Run("lost", func(t *testing.T) {
		r := st.NewRig(t, d)
		x := r.Ints(1)
		r.Do(st.Update(x, 2, 0))
		library.Lose()
		r.Submit(st.Update(x, 2, 0))
		r.Is(r.Wait(), device.ErrLost, "ILLEGAL_ADDRESS")
		_, err := x.Load(r.Ctx)
		r.Is(err, device.ErrLost)
	})
	r := st.NewRig(t, d) // with its last reference gone, the context starts afresh
	x := r.Ints(1)
	r.Submit(st.Update(x, 2, 0))
	r.Want(x, 2)
}

func TestEachCallMayFailWithoutALeakOrAHang(t *testing.T) {
	for _, symbol := range []string{
		"cuMemAlloc_v2", "cuMemHostAlloc", "cuMemHostGetDevicePointer_v2", "cuMemsetD32Async", "cuMemcpyHtoDAsync_v2",
		"cuModuleLoadDataEx", "cuModuleGetFunction", "cuFuncGetAttribute", "cuLaunchKernel", "cuStreamCreate",
	} {
		t.Run(symbol, func(t *testing.T) {
			library := fake.New()
			r := st.NewRig(t, st.FakeCUDA(t, library))
			x, y := r.Ints(1), r.Ints(1)
			restore := library.Fail(symbol, fake.OutOfMemory)
			r.Is(errors.Join(r.Queue.Submit(st.Update(x, 2, 0)), r.Wait()), device.ErrOutOfMemory, symbol)
			restore()
			r.Submit(st.Update(y, 2, 1))
			r.Want(y, 3)
		})
	}
}

func TestALaneWithoutEventsIsDrainedInstead(t *testing.T) {
	library := fake.New()
	r := st.NewRig(t, st.FakeCUDA(t, library))
	library.Fail("cuEventCreate", fake.OutOfMemory)
	x := r.Ints(1)
	r.Submit(st.Update(x, 2, 1), st.Update(x, 2, 1))
	r.Want(x, 7)
}
