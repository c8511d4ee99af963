package main

import (
	"errors"
	"image/color"
	"math"
	"runtime"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/example/forkjoin"
	"github.com/sluice/sluice/internal/sluicetest"
)

// BenchmarkAssign times the costly half of a round as a kernel, and as the same loop on goroutines.
func BenchmarkAssign(b *testing.B) {
	pixels := coloursOf(paint(1920, 1080, func(x, y int) color.NRGBA { return color.NRGBA{uint8(x / 8), uint8(y / 5), uint8(x + y), 255} }))
	palette, labels := seed(pixels, 16), make([]uint8, len(pixels))
	wantClusters, wantLoss := assignOnGoroutines(pixels, palette, labels)

	b.Run("sluice", func(b *testing.B) {
		g := sluicetest.Graph(b)
		q := sluicetest.Queue(b, g, device.Host())
		clusters, loss := buffer.New[cluster](g, len(palette)), buffer.New[int64](g, 1)
		command := newAssign(len(pixels), buffer.From(g, pixels), buffer.Clone(g, palette), buffer.New[uint8](g, len(pixels)), clusters, loss)
		for b.Loop() {
			if err := errors.Join(q.Submit(command), q.Wait(b.Context())); err != nil {
				b.Fatal(err)
			}
		}
		gotClusters, err1 := clusters.Load(b.Context())
		gotLoss, err2 := loss.Load(b.Context())
		if err := errors.Join(err1, err2); err != nil {
			b.Fatal(err)
		}
		sluicetest.Same(b, "clusters", gotClusters, wantClusters)
		sluicetest.Equal(b, "loss", gotLoss[0], wantLoss)
	})
	b.Run("goroutines", func(b *testing.B) {
		for b.Loop() {
			assignOnGoroutines(pixels, palette, labels)
		}
	})
}

func assignOnGoroutines(pixels, palette []colour, labels []uint8) (clusters []cluster, loss int64) {
	add := func(c *cluster, d cluster) { *c = cluster{c.R + d.R, c.G + d.G, c.B + d.B, c.A + d.A, c.N + d.N} }
	cores := runtime.GOMAXPROCS(0)
	shares, losses := make([][]cluster, cores), make([]int64, cores)
	forkjoin.For(cores, len(pixels), func(share, lo, hi int) {
		clusters, loss := make([]cluster, len(palette)), int64(0)
		for i := lo; i < hi; i++ {
			p, least := pixels[i], int32(math.MaxInt32)
			for k, c := range palette {
				least = min(least, distance(p, c)<<8|int32(k))
			}
			labels[i] = uint8(least)
			add(&clusters[least&0xff], cluster{int64(p.R), int64(p.G), int64(p.B), int64(p.A), 1})
			loss += int64(least >> 8)
		}
		shares[share], losses[share] = clusters, loss
	})
	clusters = make([]cluster, len(palette))
	for share := range cores {
		for k, c := range shares[share] {
			add(&clusters[k], c)
		}
		loss += losses[share]
	}
	return clusters, loss
}
