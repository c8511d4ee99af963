package main

import (
	"context"
	"errors"
	"time"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/pipeline"
)

// maxDelay is how long a request waits for others to share its pass over the vectors, if the device is idle.
const maxDelay = time.Millisecond

// A request is a query on its way through the pipeline. Its answer may be read once done is closed.
type request struct {
	ctx    context.Context // ends when the client leaves
	vector []float32
	k      int

	nearest []neighbour
	err     error
	done    chan struct{}
}

var errDropped = errors.New("the request was dropped")

// serve answers requests in batches, until their channel is closed.
func (x *index) serve(requests <-chan *request) error {
	failed := pipeline.SkipFailed(func(e *pipeline.ItemError) { e.Item.(*request).err = e.Err })
	all := pipeline.OnDrop(pipeline.FromChan(x.graph, requests, pipeline.Unordered(), failed), func(r *request) {
		if r.err == nil {
			r.err = errDropped
		}
		close(r.done)
	})
	awaited := pipeline.Filter(all, "awaited", func(_ context.Context, r *request) (bool, error) { return r.ctx.Err() == nil, nil })
	answered := pipeline.Host(pipeline.Batch(awaited, maxBatch, maxDelay), "search", x.answer, pipeline.Workers(1))
	for r, err := range pipeline.Unbatch(answered).All(context.Background()) {
		if err != nil {
			return err
		}
		close(r.done)
	}
	return nil
}

// answer searches for the clients of a batch that are still there, and gives up if they all leave.
func (x *index) answer(ctx context.Context, batch []*request) ([]*request, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var live []*request
	var queries [][]float32
	k := 0
	for _, r := range batch {
		if r.err = r.ctx.Err(); r.err == nil {
			live, queries, k = append(live, r), append(queries, r.vector), max(k, r.k)
		}
	}
	if len(live) == 0 {
		return batch, nil
	}
	clients := atomic.NewInt32(int32(len(live)))
	for _, r := range live {
		defer context.AfterFunc(r.ctx, func() {
			if clients.Dec() == 0 {
				cancel()
			}
		})()
	}
	nearest, err := x.search(ctx, queries, k)
	if err != nil {
		return nil, err
	}
	for i, r := range live {
		r.nearest = nearest[i][:min(r.k, len(nearest[i]))]
	}
	return batch, nil
}
