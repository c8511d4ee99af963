package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/algorithm"
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

const (
	maxBatch = 64
	maxK     = 1024
	// lanes is a multiple of which the queries are padded to, so that they fill the processor's vectors.
	lanes = 8
	// partsInFlight lets one part of the file upload while another is searched.
	partsInFlight = 3
	// selectionBytes is the most that BottomK needs for each distance: the distance, scratch and a result.
	selectionBytes = 4 + 80 + 16
)

// A neighbour is a vector's number, and the square of its distance.
type neighbour = reduction.Indexed[float32]

// An index searches all its vectors for each batch of queries. It takes them in parts, each of which is a
// view, so the device need not hold them all.
type index struct {
	graph             *graph.Graph
	device            device.Device
	records           *buffer.Buffer[float32]
	count, dimensions int
	part              int // vectors
}

// newIndex returns an index that uses v until the graph is closed, and works within some bytes of the device.
func newIndex(g *graph.Graph, d device.Device, v vectors, memory int64) (*index, error) {
	const largestPart = 1 << 16
	x := &index{graph: g, device: d, count: v.count(), dimensions: v.dimensions}
	x.records = buffer.As[float32](buffer.From(g, v.bytes, buffer.ReadOnly(), buffer.Name("vectors")))
	// Each vector of a part takes its record, and a distance to each query.
	room := min(memory/(2*partsInFlight), d.Info().MaxAlloc)
	x.part = int(min(room/int64(v.recordSize()+4*maxBatch), memory/(maxBatch*selectionBytes), largestPart))
	if x.part < min(x.count, maxBatch) {
		return nil, fmt.Errorf("%d bytes of %v are too few to search vectors of %d numbers", memory, d, v.dimensions)
	}
	return x, x.records.Err()
}

// search returns the k nearest neighbours of each query, the nearest first. When ctx ends, it drops its work.
func (x *index) search(ctx context.Context, queries [][]float32, k int) (nearest [][]neighbour, err error) {
	q, err := queue.New(x.graph, x.device, queue.Context(ctx), queue.Name("search"))
	if err != nil {
		return nil, err
	}
	width := (len(queries) + lanes - 1) / lanes * lanes
	transposed := make([]float32, x.dimensions*width)
	for i, query := range queries {
		for j, value := range query {
			transposed[j*width+i] = value
		}
	}
	columns := buffer.Clone(x.graph, transposed)

	var pending []finding
	defer func() {
		// The wait takes the failures, so that the graph does not report them again.
		err = errors.Join(cmp.Or(q.Wait(ctx), err), columns.Close(), q.Close())
		for _, f := range pending {
			err = errors.Join(err, f.best.Close())
		}
	}()
	nearest = make([][]neighbour, len(queries))
	for first := 0; first < x.count || len(pending) > 0; {
		if first < x.count && len(pending) < partsInFlight {
			var f finding
			f, err = x.searchPart(q, columns, len(queries), first, k)
			pending, first = append(pending, f), first+x.part
		} else if err = pending[0].mergeInto(ctx, nearest, k); err == nil {
			pending = pending[1:]
		}
		if err != nil {
			return nil, err
		}
	}
	return nearest, nil
}

// A finding is the nearest vectors to each query, among those of the part that starts at first.
type finding struct {
	first int
	best  *buffer.Buffer[neighbour]
}

func (x *index) searchPart(q *queue.Queue, columns *buffer.Buffer[float32], queries, first, k int) (finding, error) {
	rows, pitch, width := min(x.part, x.count-first), x.dimensions+1, columns.Len()/x.dimensions
	k = min(k, rows)
	squares, best := buffer.New[float32](x.graph, width*rows), buffer.New[neighbour](x.graph, queries*k)
	return finding{first, best}, errors.Join(
		q.Submit(newMeasure(width, rows, x.records.Slice(first*pitch, (first+rows)*pitch), columns, x.dimensions, width, rows, squares)),
		q.Submit(algorithm.BottomK(squares.Window(buffer.Box{Width: rows, Height: queries}), k, best)),
		squares.Close()) // it is freed after the commands that use it
}

// mergeInto waits for a finding. Among vectors that are as near, the earlier comes first.
func (f finding) mergeInto(ctx context.Context, nearest [][]neighbour, k int) error {
	best, err := f.best.Load(ctx)
	if err != nil {
		return err
	}
	for i := range best {
		best[i].Index += f.first
	}
	for i, each := 0, len(best)/len(nearest); i < len(nearest); i++ {
		all := slices.Concat(nearest[i], best[i*each:][:each])
		slices.SortStableFunc(all, func(a, b neighbour) int { return cmp.Compare(a.Value, b.Value) })
		nearest[i] = all[:min(k, len(all))]
	}
	return f.best.Close()
}
