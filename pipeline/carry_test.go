package pipeline_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/reduction"
)

func TestCarriedDataStaysOnTheDeviceAndGoesWithItsItem(t *testing.T) {
	const n = 1000
	st.Each(t, func(t *testing.T, d device.Device) {
		g := st.Graph(t)
		filled := pipeline.Device(pipeline.Batch(pipeline.From(g, upTo(20)), 3, 0), "fill",
			func(_ context.Context, job *pipeline.Job, batch []int) (rows []*st.Ints, err error) {
				all := pipeline.Carry[int32](job, n*len(batch))
				for i, value := range batch {
					rows = append(rows, all.Slice(i*n, (i+1)*n))
					err = job.Submit(buffer.Fill(rows[i], int32(value)))
				}
				return rows, err
			}, pipeline.On(d))
		sums := pipeline.Device(pipeline.Unbatch(filled), "sum", func(_ context.Context, job *pipeline.Job, row *st.Ints) ([]int32, error) {
			total := make([]int32, 1)
			return total, job.Submit(reduction.Sum(row, pipeline.Output(job, total)))
		}, pipeline.On(d))
		next := int32(0)
		for total, err := range sums.All(t.Context()) {
			check(t, err)
			if equal(t, "the sum", total, []int32{n * next}); next == 12 {
				break
			}
			next++
		}
		if s := g.Stats(); s.BytesUploaded != 0 || s.BytesDownloaded > 4*20 {
			t.Errorf("stats: %+v", s)
		}
		holdsNothing(t, g)
	})
}

func TestAnItemThatSpoilsASharedBufferEndsARunThatSkipsFailures(t *testing.T) {
	st.Each(t, func(t *testing.T, d device.Device) {
		g := st.Graph(t)
		shared := buffer.New[int32](g, 8)
		source := pipeline.From(g, upTo(20), pipeline.SkipFailed(func(e *pipeline.ItemError) {
			if e.Index != 2 {
				t.Errorf("skipped %v", e)
			}
		}))
		err := pipeline.Device(source, "add", func(_ context.Context, job *pipeline.Job, i int) (int, error) {
			return i, job.Submit(AddQuotient(8, pipeline.Input(job, slices.Repeat([]int32{60}, 8)), int32(i-2), shared))
		}, pipeline.On(d)).Run(t.Context())
		if !errors.Is(err, kernel.ErrDivide) {
			t.Errorf("got %v", err)
		}
	})
}

func TestTheResultOfAJobWhoseCommandFailsIsDropped(t *testing.T) {
	var dropped []int
	p := pipeline.Device(pipeline.From(st.Graph(t), upTo(1)), "fail", func(_ context.Context, job *pipeline.Job, _ int) (int, error) {
		return 7, job.Submit(st.Spoil())
	}, pipeline.On(device.Host()))
	if err := pipeline.OnDrop(p, func(i int) { dropped = append(dropped, i) }).Run(t.Context()); !errors.Is(err, st.ErrBoom) {
		t.Errorf("got %v", err)
	}
	equal(t, "dropped", dropped, []int{7})
}
