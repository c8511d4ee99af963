package main

import (
	"context"
	"errors"
	"math"

	"github.com/sluice/sluice/algorithm"
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

// A simulation is some paths of an option that is held for some years.
type simulation struct {
	option option[float32]
	hold   float32
	paths  int
	seed   uint64
}

// An estimate is what a simulation finds.
type estimate struct {
	price, standardError float64
	// valueAtRisk is the least loss among the worst 1% of the paths, and shortfall is their mean loss.
	valueAtRisk, shortfall float64
}

// run gives the same bits on every device. Each path has its own stream of random numbers, kmath
// takes the place of the device's library, and MeanVariance adds in a fixed order.
func (s simulation) run(ctx context.Context, d device.Device) (e estimate, err error) {
	g := graph.New()
	defer func() { err = errors.Join(err, g.Shutdown(ctx)) }()
	q, err := queue.New(g, d)
	if err != nil {
		return e, err
	}

	k := (s.paths + 99) / 100
	profits, payoffs := buffer.New[float32](g, s.paths), buffer.New[float32](g, s.paths)
	moments, worst := buffer.New[reduction.Moments[float32]](g, 1), buffer.New[reduction.Indexed[float32]](g, k)
	if err := errors.Join(
		q.Submit(newSimulate(s.paths, s.seed, s.option, s.hold, profits, payoffs)),
		q.Submit(reduction.MeanVariance(payoffs, moments)),
		q.Submit(algorithm.BottomK(profits, k, worst)),
	); err != nil {
		return e, err
	}

	m, err := moments.Load(ctx)
	if err != nil {
		return e, err
	}
	e.price, e.standardError = float64(m[0].Mean), math.Sqrt(float64(m[0].Variance)/float64(s.paths-1))

	tail, err := worst.Load(ctx)
	if err != nil {
		return e, err
	}
	e.valueAtRisk -= float64(tail[k-1].Value) // Negating a profit of 0 would give a loss of -0.
	for _, profit := range tail {
		e.shortfall -= float64(profit.Value)
	}
	e.shortfall /= float64(k)
	return e, nil
}
