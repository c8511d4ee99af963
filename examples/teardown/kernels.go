package main

import (
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

// The kernels are written by hand because those get native sub-buffers and
// images, the objects that a driver needs released in order.
const source = `
kernel void embed(global float *out, read_only image2d_t table, int token) {
  int i = get_global_id(0);
  out[i] = read_imagef(table, (int2)(i, token)).x;
}

kernel void dense(global float *out, global const float *weights, global const float *biases,
                  global const float *in) {
  size_t i = get_global_id(0), n = get_global_size(0);
  float sum = biases[i];
  for (size_t k = 0; k < n; k++) sum += weights[i * n + k] * in[k];
  out[i] = fmax(sum, 0);
}

kernel void paint(write_only image2d_t picture, global const float *in) {
  int i = get_global_id(0);
  write_imagef(picture, (int2)(i, 0), (float4)(in[i]));
}
`

type embedArgs struct {
	out   buffer.Writer[float32]
	table buffer.ImageReader[float32]
	token int32
}

var embedKernel = kernel.Define(kernel.Spec[embedArgs]{
	Name: "embed", OpenCL: source,
	Host: func(a *embedArgs, c queue.Chunk) {
		copy(a.out.Slice()[c.Lo:c.Hi], a.table.Pixels().Row(int(a.token))[c.Lo:])
	},
})

// embed copies a token's row of the table.
func embed(out *vector, table *buffer.Image[float32], token int) queue.Group {
	return func(h *queue.Handler) {
		embedKernel.Launch(h, queue.Range1(dim), embedArgs{out.Overwrite(h), table.Read(h), int32(token)})
	}
}

type denseArgs struct {
	out                 buffer.Writer[float32]
	weights, biases, in buffer.Reader[float32]
}

var denseKernel = kernel.Define(kernel.Spec[denseArgs]{
	Name: "dense", OpenCL: source,
	Host: func(a *denseArgs, c queue.Chunk) {
		out, weights, biases, in := a.out.Slice(), a.weights.Slice(), a.biases.Slice(), a.in.Slice()
		for i := c.Lo; i < c.Hi; i++ {
			out[i] = neuron(weights[i*dim:][:dim], biases[i], in)
		}
	},
})

// dense runs one layer.
func dense(out, weights, biases, in *vector) queue.Group {
	return func(h *queue.Handler) {
		denseKernel.Launch(h, queue.Range1(dim), denseArgs{out.Overwrite(h), weights.Read(h), biases.Read(h), in.Read(h)})
	}
}

type paintArgs struct {
	picture buffer.ImageWriter[float32]
	in      buffer.Reader[float32]
}

var paintKernel = kernel.Define(kernel.Spec[paintArgs]{
	Name: "paint", OpenCL: source,
	Host: func(a *paintArgs, c queue.Chunk) {
		copy(a.picture.Pixels().Row(0)[c.Lo:c.Hi], a.in.Slice()[c.Lo:])
	},
})

// paint copies a vector to an image of one row.
func paint(picture *buffer.Image[float32], in *vector) queue.Group {
	return func(h *queue.Handler) {
		paintKernel.Launch(h, queue.Range1(dim), paintArgs{picture.Overwrite(h), in.Read(h)})
	}
}
