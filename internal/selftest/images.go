package selftest

import (
	"errors"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

type paintArguments struct{ m buffer.ImageWriter[float32] }

// paintInC is paint on the driver's own image objects, which Go kernels do not use.
var paintInC = kernel.Define(kernel.Spec[paintArguments]{Name: "paint", OpenCL: `
kernel void paint(write_only image2d_t m) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imagef(m, at, (float4)(at.y * get_image_width(m) + at.x));
}`})

// images paints one that lies over the middle of a buffer.
func images(g *graph.Graph, q *queue.Queue) error {
	const width, height, start = 64, 5, 4096
	want := make([]float32, n)
	copy(want[start:], table(width*height, func(i int32) float32 { return float32(i) }))
	try := func(paint func(*buffer.Image[float32]) queue.Group) error {
		x := buffer.From(g, make([]float32, n))
		return expect(q, x, want, paint(buffer.ImageOver(x.Slice(start, start+width*height), width, height, width)))
	}
	err := try(func(m *buffer.Image[float32]) queue.Group { return Paint(width, height, m) })
	if in := q.Device().Info(); !in.Images || in.Kind == device.KindHost {
		return err
	}
	return errors.Join(err, try(func(m *buffer.Image[float32]) queue.Group {
		return func(h *queue.Handler) {
			paintInC.Launch(h, queue.Range2(width, height), paintArguments{m.Overwrite(h)})
		}
	}))
}
