package kernel_test

import (
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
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
