package kernels

import (
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

// These are written as someone after speed would write them: the Go slices its
// arrays so that the compiler drops what checks it can, and the C has none.

const source = `
kernel void saxpy(float a, global const float *x, global float *y) {
  size_t i = get_global_id(0);
  y[i] += a * x[i];
}

kernel void spmv(global const int *starts, global const int *columns, global const float *values,
                 global const float *x, global float *y) {
  size_t i = get_global_id(0);
  float sum = 0;
  for (int k = starts[i], end = starts[i + 1]; k < end; k++) sum += values[k] * x[columns[k]];
  y[i] = sum;
}

kernel void stencil(long pitch, global const float *in, global float *out) {
  long i = (get_global_id(1) + 1) * pitch + get_global_id(0) + 1;
  out[i] = 0.25f * (in[i - 1] + in[i + 1] + in[i - pitch] + in[i + pitch]);
}
`

type handSaxpyArgs struct {
	a float32
	x buffer.Reader[float32]
	y buffer.Writer[float32]
}

var handSaxpyKernel = kernel.Define(kernel.Spec[handSaxpyArgs]{
	Name: "saxpy", OpenCL: source,
	Host: func(args *handSaxpyArgs, c queue.Chunk) {
		a, x := args.a, args.x.Slice()[c.Lo:c.Hi]
		y := args.y.Slice()[c.Lo:][:len(x)]
		for i, v := range x {
			y[i] += a * v
		}
	},
})

func handSaxpy(n int, a float32, x, y *vector) queue.Group {
	return func(h *queue.Handler) {
		handSaxpyKernel.Launch(h, queue.Range1(n), handSaxpyArgs{a, x.Read(h), y.ReadWrite(h)})
	}
}

type handSpmvArgs struct {
	starts, columns buffer.Reader[int32]
	values, x       buffer.Reader[float32]
	y               buffer.Writer[float32]
}

var handSpmvKernel = kernel.Define(kernel.Spec[handSpmvArgs]{
	Name: "spmv", OpenCL: source,
	Host: func(a *handSpmvArgs, c queue.Chunk) {
		starts, columns, values, x := a.starts.Slice()[c.Lo:], a.columns.Slice(), a.values.Slice(), a.x.Slice()
		y := a.y.Slice()[c.Lo:c.Hi]
		for i := range y {
			row := columns[starts[i]:starts[i+1]]
			weights := values[starts[i]:][:len(row)]
			var sum float32
			for k, j := range row {
				sum += weights[k] * x[j]
			}
			y[i] = sum
		}
	},
})

func handSpmv(n int, starts, columns *buffer.Buffer[int32], values, x, y *vector) queue.Group {
	return func(h *queue.Handler) {
		handSpmvKernel.Launch(h, queue.Range1(n),
			handSpmvArgs{starts.Read(h), columns.Read(h), values.Read(h), x.Read(h), y.Overwrite(h)})
	}
}

type handStencilArgs struct {
	pitch int
	in    buffer.Reader[float32]
	out   buffer.Writer[float32]
}

var handStencilKernel = kernel.Define(kernel.Spec[handStencilArgs]{
	Name: "stencil", OpenCL: source,
	Host: func(a *handStencilArgs, c queue.Chunk) {
		first, n, in := (c.Y+1)*a.pitch+c.Lo+1, c.Hi-c.Lo, a.in.Slice()
		left, right, above, below := in[first-1:][:n], in[first+1:][:n], in[first-a.pitch:][:n], in[first+a.pitch:][:n]
		out := a.out.Slice()[first:][:n]
		for i := range out {
			out[i] = 0.25 * (left[i] + right[i] + above[i] + below[i])
		}
	},
})

func handStencil(width, height, pitch int, in, out *vector) queue.Group {
	return func(h *queue.Handler) {
		handStencilKernel.Launch(h, queue.Range2(width, height), handStencilArgs{pitch, in.Read(h), out.Write(h)})
	}
}
