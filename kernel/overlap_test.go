package kernel_test

import (
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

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

func TestOnlyTheArgumentsThatOverlapMustBeAligned(t *testing.T) {
	type args struct {
		whole       buffer.Writer[float32]
		part, other buffer.Reader[float32]
		rows        buffer.Reader[[2]float32]
	}
	spec := kernel.Spec[args]{Name: "k", OpenCL: `
kernel void k(global float4 *whole, global const float4 *part, global const float4 *other, global const float (*rows)[2]) {
	*whole = *part + *other + rows[0][1];
}`}
	sluicetest.EachOpenCL(t, func(t *testing.T, d device.Device) {
		g, q := open(t, d)
		x, y, rows := buffer.From(g, []float32{0, 0, 0, 0, 1, 2, 3, 4}), buffer.New[float32](g, 5), buffer.From(g, [][2]float32{{0, 100}})
		adding := func(at int) queue.Group {
			return once(spec, func(h *queue.Handler) args {
				return args{x.ReadWrite(h), x.Slice(at, at+4).Read(h), y.Slice(1, 5).Read(h), rows.Read(h)}
			})
		}
		refused(t, q, device.ErrUnsupported, "multiple of the 16 bytes", adding(3))
		sluicetest.Submit(t, q, buffer.Fill(y, 10), adding(4))
		expect(t, x, 111, 112, 113, 114, 1, 2, 3, 4)
	})
}

func TestAnArgumentCanBeReboundBetweenTheRowsOfAWindow(t *testing.T) {
	type args = pair[buffer.Writer[int32], buffer.Writer[int32]]
	spec := kernel.Spec[args]{Name: "k", OpenCL: `kernel void k(global int *gap, global int *window) { *gap = 2, window[0] = window[3] = 1; }`}
	sluicetest.EachOpenCL(t, func(t *testing.T, d device.Device) {
		g, q := open(t, d)
		x, other := buffer.New[int32](g, 6), buffer.New[int32](g, 1)
		window := x.Window(buffer.Box{X: 1, Width: 1, Height: 2, RowPitch: 3})
		recording, err := q.Record(func(q *queue.Queue) error {
			return q.Submit(once(spec, func(h *queue.Handler) args { return args{other.ReadWrite(h), window.ReadWrite(h)} }))
		})
		if err != nil {
			t.Fatal(err)
		}
		sluicetest.Submit(t, q, buffer.Fill(x, 9), recording.Replay(buffer.Rebind(other, x.Slice(2, 3))))
		expect(t, x, 9, 1, 2, 9, 1, 9)
	})
}
