package fuse_test

import (
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

// Submitting a replay reads the recorded commands, which an earlier replay may be running unfused.
func TestReplaysMayBeChangedWhileOthersRun(t *testing.T) {
	sluicetest.OnDevices(t, func(r *sluicetest.Rig) {
		const n = 16
		floats := func(n int) *Floats { return buffer.Clone(r.Graph, ramp(n, 1, 0)) }
		x, y, other, sum, copied := floats(n), floats(n), floats(n), floats(1), floats(n)
		var first *event.Event
		recording := r.Record(func(r *sluicetest.Rig) {
			first = r.Event(Affine(n, 2, 1, x, y))
			r.Submit(Scale(n, 3, y), Total(n, y, sum), Slope(n, x, copied))
		})
		options := []queue.ReplayOption{
			{}, buffer.Rebind(x, other), queue.Replace(first, Slope(n, x, y)), queue.Replace(first, Affine(n-1, 1, 1, x, y)),
		}
		r.Together(3, func(submitter int) (err error) {
			for i := 0; i < 200 && err == nil; i++ {
				err = r.Queue.Submit(recording.Replay(options[(submitter+i)%len(options)]))
			}
			return err
		})
		r.Do(recording.Replay())
		got, err := sum.Load(r.Ctx)
		r.OK(err)
		sluicetest.Same(r, "sum", got, []float32{3 * n * n})
	})
}
