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

const declarations = `
typedef double real;
typedef struct { float x, y; } point;
struct body { float mass; float4 at; };
`

// taking returns a launch of a kernel whose one parameter has some type.
func taking[T any](param string, arg func(*queue.Handler) T) queue.Group {
	type args struct{ a T }
	source := declarations + "kernel void k(" + param + " a) {}"
	return once(kernel.Spec[args]{Name: "k", OpenCL: source}, func(h *queue.Handler) args { return args{arg(h)} })
}

func pointing[T any](g *graph.Graph, elem string) queue.Group {
	return taking("global "+elem+"*", buffer.New[T](g, 8).ReadWrite)
}

func TestSizesAreCheckedBehindTypedefsAndByValue(t *testing.T) {
	type point struct{ X, Y float32 }
	sluicetest.EachOpenCL(t, func(t *testing.T, d device.Device) {
		if !d.Info().Float64 {
			t.Skip("the device has no float64")
		}
		g, q := open(t, d)
		for _, group := range []queue.Group{
			pointing[float32](g, "real"), pointing[struct{ X, Y float64 }](g, "point"),
			pointing[[2]float32](g, "float3"), pointing[[4]float32](g, "struct body"),
			taking("real", zero[float32]), taking("float3", zero[[3]float32]), taking("struct body", zero[struct{ M [5]float32 }]),
		} {
			refused(t, q, graph.ErrInvalid, "which is not the size", group)
		}
		refused(t, q, graph.ErrInvalid, "needs a parameter like", taking("sampler_t", zero[int]))
		refused(t, q, graph.ErrInvalid, "needs a parameter like", taking("read_only image1d_buffer_t", buffer.New[float32](g, 8).Read))
		sluicetest.Submit(t, q,
			pointing[float64](g, "real"), pointing[complex128](g, "real"), pointing[byte](g, "real"), pointing[float32](g, "point"),
			pointing[struct{ From, To point }](g, "point"), pointing[[2]float32](g, "float4"), taking("point", zero[point]))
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
	type reshaped = pair[buffer.ImageWriter[float32], buffer.ImageWriter[float32]]
	refused(t, q, device.ErrUnsupported, "arguments a and b overlap", once(kernel.Spec[reshaped]{Host: func(*reshaped, queue.Chunk) {}},
		func(h *queue.Handler) reshaped {
			return reshaped{buffer.ImageOver(pixels, 4, 4, 4).Write(h), buffer.ImageOver(pixels, 8, 2, 8).Write(h)}
		}))
}
