package kernel_test

import (
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

func weigh[B, V any](bodies *buffer.Buffer[B], vectors *buffer.Buffer[V]) queue.Group {
	type args = pair[buffer.Reader[B], buffer.Writer[V]]
	const source = `
struct body { float4 at; float mass; };
kernel void weigh(global const struct body *bodies, global float3 *moments) { moments->x = bodies->at.x * bodies->mass; }`
	return once(kernel.Spec[args]{Name: "weigh", OpenCL: source}, func(h *queue.Handler) args {
		return args{bodies.Read(h), vectors.ReadWrite(h)}
	})
}

func TestElementsOfAnotherSizeThanTheParametersAreRefused(t *testing.T) {
	type short struct {
		At   [4]float32
		Mass float32
	}
	type padded struct {
		Body short
		_    [3]float32
	}
	sluicetest.EachOpenCL(t, func(t *testing.T, d device.Device) {
		g, q := open(t, d)
		bodies, moments := buffer.From(g, []padded{{Body: short{[4]float32{3}, 2}}}), buffer.From(g, make([][4]float32, 1))
		refused(t, q, graph.ErrInvalid, "argument a has elements of 20 bytes", weigh(buffer.New[short](g, 1), moments))
		refused(t, q, graph.ErrInvalid, "argument b has elements of 12 bytes", weigh(bodies, buffer.New[[3]float32](g, 1)))
		sluicetest.Submit(t, q, weigh(bodies, moments))
		expect(t, moments, [4]float32{6})
	})
}

func TestAnArgumentThatIsTooLargeForConstantMemoryIsRefused(t *testing.T) {
	type args = pair[buffer.Reader[int32], buffer.Writer[int32]]
	spec := kernel.Spec[args]{Name: "first", OpenCL: `kernel void first(constant int *from, global int *to) { *to = *from; }`}
	sluicetest.EachOpenCL(t, func(t *testing.T, d device.Device) {
		g, q := open(t, d)
		to := buffer.New[int32](g, 1)
		first := func(from *buffer.Buffer[int32]) queue.Group {
			return once(spec, func(h *queue.Handler) args { return args{from.Read(h), to.Overwrite(h)} })
		}
		refused(t, q, device.ErrUnsupported, "constant memory", first(buffer.New[int32](g, int(d.Info().MaxAlloc/4))))
		sluicetest.Submit(t, q, first(buffer.From(g, []int32{7})))
		expect(t, to, 7)
	})
}

func TestOverlappingArgumentsAreOneMemoryWhateverElseTheKernelTakes(t *testing.T) {
	type args struct {
		whole, part buffer.Writer[int32]
		weights     buffer.Reader[[2]int32]
		spare       kernel.Local[int32]
		by          struct{ times, plus int32 }
	}
	spec := kernel.Spec[args]{Name: "both", OpenCL: `
typedef struct { int times, plus; } line;
__attribute__((reqd_work_group_size(2, 1, 1)))
kernel void both(global int *whole, global int *part, constant int2 *weights, local int *spare, line by) {
	local int own[2];
	const int i = get_local_id(0);
	part[i] = own[i] = spare[i] = by.times * i + by.plus;
	barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
	whole[i] = whole[4 - i] + weights->x * own[1 - i] + weights->y * spare[1 - i];
}`}
	sluicetest.EachOpenCL(t, func(t *testing.T, d device.Device) {
		g, q := open(t, d)
		x, weights := buffer.New[int32](g, 5), buffer.From(g, [][2]int32{{}, {10, 100}})
		def := kernel.Define(spec)
		sluicetest.Submit(t, q, func(h *queue.Handler) {
			a := args{whole: x.ReadWrite(h), part: x.Slice(3, 5).ReadWrite(h), weights: weights.Slice(1, 2).Read(h), spare: 2}
			a.by.times, a.by.plus = 2, 1
			def.Launch(h, queue.Range1(2), a)
		})
		expect(t, x, 333, 111, 0, 1, 3)
	})
}

func TestWhatADeviceCannotTakeIsRefusedAtSubmit(t *testing.T) {
	d, _ := sluicetest.Strict(t, func(info *driver.Info) { info.MaxParams = 64 })
	g, q := open(t, d)
	pixels := buffer.New[float32](g, 16)
	type large = pair[[17]int32, buffer.Writer[float32]]
	refused(t, q, device.ErrUnsupported, "have 68 bytes", once(kernel.Spec[large]{Host: func(*large, queue.Chunk) {}},
		func(h *queue.Handler) large { return large{b: pixels.ReadWrite(h)} }))
	type aliased = pair[buffer.ImageReader[float32], buffer.Writer[float32]]
	refused(t, q, device.ErrUnsupported, "arguments a and b overlap", once(kernel.Spec[aliased]{Host: func(*aliased, queue.Chunk) {}},
		func(h *queue.Handler) aliased {
			return aliased{buffer.ImageOver(pixels, 4, 4, 4).Read(h), pixels.ReadWrite(h)}
		}))
}
