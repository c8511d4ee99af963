package graph_test

import (
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/stream"
)

// The kernels of the random programs. Their values are small whole numbers, which
// float32 holds exactly, and their operations do not commute.

const modelSource = `
float stir(float a, float b, int k) { return (3 * (int)a + (int)b + k) % 1021; }

kernel void blend(global float *dst, global const float *src, int n, int srcLen, int k, int keep, int fail) {
  for (int i = 0; i < n; i++) dst[i] = stir(keep ? dst[i] : 0, src[i % srcLen], k);
}

kernel void shade(write_only image2d_t dst, read_only image2d_t src, int k) {
  for (int y = 0; y < get_image_height(dst); y++)
    for (int x = 0; x < get_image_width(dst); x++)
      write_imagef(dst, (int2)(x, y), stir(0, read_imagef(src, (int2)(x, y)).x, k));
}

kernel void tell(sluice_stream out, global const float *src, int id) {
  sluice_statement s;
  sluice_begin(&s);
  sluice_long(&s, id);
  sluice_space(&s);
  sluice_float(&s, src[0]);
  sluice_newline(&s);
  sluice_print(out, &s);
}`

func stir(a, b float32, k int32) float32 { return float32((3*int32(a) + int32(b) + k) % 1021) }

func blendSlices(dst, src []float32, k int32, keep bool) {
	for i := range dst {
		var old float32
		if keep {
			old = dst[i]
		}
		dst[i] = stir(old, src[i%len(src)], k)
	}
}

type blendArgs struct {
	dst                      buffer.Writer[float32]
	src                      buffer.Reader[float32]
	n, srcLen, k, keep, fail int32
}

var blendKernel = kernel.Define(kernel.Spec[blendArgs]{
	Name: "blend", OpenCL: modelSource,
	Host: func(a *blendArgs, _ queue.Chunk) {
		if blendSlices(a.dst.Slice(), a.src.Slice(), a.k, a.keep != 0); a.fail != 0 {
			panic(errPlanted)
		}
	},
})

type shadeArgs struct {
	dst buffer.ImageWriter[float32]
	src buffer.ImageReader[float32]
	k   int32
}

var shadeKernel = kernel.Define(kernel.Spec[shadeArgs]{
	Name: "shade", OpenCL: modelSource,
	Host: func(a *shadeArgs, _ queue.Chunk) {
		dst, src := a.dst.Pixels(), a.src.Pixels()
		for y := range dst.Height {
			blendSlices(dst.Row(y), src.Row(y), a.k, false)
		}
	},
})

type tellArgs struct {
	out stream.Printer
	src buffer.Reader[float32]
	id  int32
}

var tellKernel = kernel.Define(kernel.Spec[tellArgs]{
	Name: "tell", OpenCL: modelSource,
	Host: func(a *tellArgs, _ queue.Chunk) { a.out.Println(a.id, a.src.Slice()[0]) },
})

func flagOf(b bool) int32 {
	if b {
		return 1
	}
	return 0
}

func blendGroup(dst, src *buffer.Buffer[float32], k int32, keep, fail bool) queue.Group {
	return func(h *queue.Handler) {
		access := dst.Overwrite
		if keep {
			access = dst.ReadWrite
		}
		blendKernel.Launch(h, queue.Range1(1), blendArgs{
			access(h), src.Read(h), int32(dst.Len()), int32(src.Len()), k, flagOf(keep), flagOf(fail),
		})
	}
}

func shadeGroup(dst, src *buffer.Image[float32], k int32) queue.Group {
	return func(h *queue.Handler) {
		shadeKernel.Launch(h, queue.Range1(1), shadeArgs{dst.Overwrite(h), src.Read(h), k})
	}
}

func tellGroup(out *stream.Stream, src *buffer.Buffer[float32], id int32) queue.Group {
	return func(h *queue.Handler) {
		tellKernel.Launch(h, queue.Range1(1), tellArgs{out.Open(h), src.Read(h), id})
	}
}
