package workload

import (
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

// source has the kernels of the plain OpenCL peer, and two that only make their
// arguments move to the device.
const source = `
kernel void inc(global long *out) { *out += 1; }
kernel void add(global long *out, global const long *in) { *out += *in; }
kernel void mix3(global long *out, global const long *l, global const long *m,
                 global const long *r, long spin) {
  ulong x = *l + 2;
  for (long k = 0; k < spin; k++) x = (x ^ (x >> 29)) * 0x9e3779b97f4a7c15ul;
  *out = (*l + *m + *r + (x == 1)) % 1000000007;
}

kernel void place(global long *out) {}
kernel void fetch(global float *out, global const float *in) { *out = 0; }
`

type (
	cell = buffer.Buffer[int64]

	cellArgs struct{ out buffer.Writer[int64] }
	addArgs  struct {
		out buffer.Writer[int64]
		in  buffer.Reader[int64]
	}
	mixArgs struct {
		out     buffer.Writer[int64]
		l, m, r buffer.Reader[int64]
		spin    int64
	}
	fetchArgs struct {
		out buffer.Writer[float32]
		in  buffer.Reader[float32]
	}
)

var (
	incKernel = kernel.Define(kernel.Spec[cellArgs]{
		Name: "inc", OpenCL: source,
		Host: func(a *cellArgs, _ queue.Chunk) { a.out.Slice()[0]++ },
	})
	addKernel = kernel.Define(kernel.Spec[addArgs]{
		Name: "add", OpenCL: source,
		Host: func(a *addArgs, _ queue.Chunk) { a.out.Slice()[0] += a.in.Slice()[0] },
	})
	mixKernel = kernel.Define(kernel.Spec[mixArgs]{
		Name: "mix3", OpenCL: source,
		Host: func(a *mixArgs, _ queue.Chunk) {
			a.out.Slice()[0] = mix(a.l.Slice()[0], a.m.Slice()[0], a.r.Slice()[0], a.spin)
		},
	})
	placeKernel = kernel.Define(kernel.Spec[cellArgs]{
		Name: "place", OpenCL: source,
		Host: func(*cellArgs, queue.Chunk) {},
	})
	fetchKernel = kernel.Define(kernel.Spec[fetchArgs]{
		Name: "fetch", OpenCL: source,
		Host: func(a *fetchArgs, _ queue.Chunk) { a.out.Slice()[0] = 0 },
	})
)

// The constructors are small enough to inline, which keeps their closures on the
// stack.

func inc(out *cell) queue.Group {
	return func(h *queue.Handler) { incKernel.Launch(h, queue.Range1(1), cellArgs{out.ReadWrite(h)}) }
}

func add(out, in *cell) queue.Group {
	return func(h *queue.Handler) { addKernel.Launch(h, queue.Range1(1), addArgs{out.ReadWrite(h), in.Read(h)}) }
}

func mix3(out, l, m, r *cell, spin int64) queue.Group {
	return func(h *queue.Handler) {
		mixKernel.Launch(h, queue.Range1(1), mixArgs{out.Overwrite(h), l.Read(h), m.Read(h), r.Read(h), spin})
	}
}

// place moves a cell to the queue's device.
func place(c *cell) queue.Group {
	return func(h *queue.Handler) { placeKernel.Launch(h, queue.Range1(1), cellArgs{c.ReadWrite(h)}) }
}

// fetch moves in to the queue's device, and clears out there.
func fetch(out, in *buffer.Buffer[float32]) queue.Group {
	return func(h *queue.Handler) {
		fetchKernel.Launch(h, queue.Range1(1), fetchArgs{out.Overwrite(h), in.Read(h)})
	}
}
