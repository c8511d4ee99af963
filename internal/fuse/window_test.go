package fuse_test

import (
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/kernel"
)

//sluice:kernel
func lift(p kernel.Index3, from kernel.WindowIn[float32], to kernel.WindowOverwrite[float32]) {
	to.Plane(p.Z).Set(p.X, p.Y, from.Plane(p.Z).At(p.X, p.Y)+float32(100*from.Width+10*from.Height+from.Depth))
}

func TestWindowsFuseAndKeepTheirGaps(t *testing.T) {
	const w, h, d, lifted = 9, 3, 2, 932
	box := buffer.Box{X: 1, Y: 1, Width: w, Height: h, Depth: d, RowPitch: 11, SlicePitch: 50}
	want := func(slope float32) []float32 {
		values := make([]float32, n)
		for i := range w * h * d {
			at := 12 + i%w + i/w%h*11 + i/w/h*50
			values[at] = slope*float32(at) + 2*lifted
		}
		return values
	}
	onDevices(t, func(r *rig) {
		between := r.y.Window(buffer.Box{Width: w, Height: h, Depth: d, RowPitch: 20})
		recording := r.record(Lift(w, h, d, r.x.Window(box), between), Lift(w, h, d, between, r.z.Window(box)))
		r.OK(r.y.Close()) // which leaves it out of memory
		r.Do(recording.Replay())
		r.want(r.z, want(1)...)
		r.Do(recording.Replay(buffer.Rebind(r.x, buffer.Clone(r.Graph, ramp(n, 2, 0)))))
		r.want(r.z, want(2)...)
		r.ran("fused: lift, lift")
	})
}

func TestWindowsThatOverlapDoNotFuse(t *testing.T) {
	onDevices(t, func(r *rig) {
		at := func(b *Floats, x int) *buffer.Window[float32] {
			return b.Window(buffer.Box{X: x, Width: 2, Height: 2, RowPitch: 3})
		}
		r.Do(r.record(Lift(2, 2, 1, at(r.x, 0), at(r.y, 0)), Lift(2, 2, 1, at(r.y, 1), at(r.z, 0))).Replay())
		r.want(r.z.Slice(0, 6), 443, 221, 0, 446, 221, 0)
		r.ran("lift")
	})
}
