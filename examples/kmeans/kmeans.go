package main

import (
	"context"
	"image"
	"image/color"
	"math"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/queue"
)

const (
	maxColours = 256 // what a PNG palette holds
	maxRounds  = 100
	// A round that gains less than this share of the loss is the last.
	worthwhile = 1e-3
)

// A result is a picture with few colours, and how it was found.
type result struct {
	picture *image.Paletted
	rounds  int
	rms     float64 // distance from a pixel to its new colour
}

// quantize reduces a picture to at most k colours by Lloyd's algorithm. It calls
// progress after each round, and leaves its buffers for the graph to close.
func quantize(ctx context.Context, q *queue.Queue, m *image.NRGBA, k int, progress func(result)) (r result, err error) {
	g, colours := q.Graph(), coloursOf(m)
	palette := buffer.Clone(g, seed(colours, k), buffer.Name("palette"))
	pixels := buffer.From(g, colours, buffer.Name("pixels"))
	labels := buffer.New[uint8](g, pixels.Len(), buffer.Name("labels"))
	clusters := buffer.New[cluster](g, palette.Len(), buffer.Name("clusters"))
	loss := buffer.New[int64](g, 1, buffer.Name("loss"))

	for before := math.Inf(1); ; {
		if err := q.Submit(newAssign(pixels.Len(), pixels, palette, labels, clusters, loss)); err != nil {
			return r, err
		}
		sum, err := loss.Load(ctx)
		if err != nil {
			return r, err
		}
		now := float64(sum[0])
		r.rounds, r.rms = r.rounds+1, math.Sqrt(now/float64(pixels.Len()))
		progress(r)
		if now == 0 || now >= before*(1-worthwhile) || r.rounds == maxRounds {
			break
		}
		before = now
		if err := q.Submit(newRecentre(palette.Len(), clusters, palette)); err != nil {
			return r, err
		}
	}
	r.picture, err = paletted(ctx, m.Rect, labels, palette)
	return r, err
}

// coloursOf returns the pixels of m. Those that cannot be seen are all one colour.
func coloursOf(m *image.NRGBA) []colour {
	colours := make([]colour, len(m.Pix)/4)
	for i := range colours {
		if p := m.Pix[4*i:][:4]; p[3] != 0 {
			colours[i] = colour{p[0], p[1], p[2], p[3]}
		}
	}
	return colours
}

func paletted(ctx context.Context, bounds image.Rectangle, labels *buffer.Buffer[uint8], palette *buffer.Buffer[colour]) (*image.Paletted, error) {
	colours, err := palette.Load(ctx)
	if err != nil {
		return nil, err
	}
	m := &image.Paletted{Rect: bounds, Stride: bounds.Dx()}
	for _, c := range colours {
		m.Palette = append(m.Palette, color.NRGBA(c))
	}
	m.Pix, err = labels.Load(ctx)
	return m, err
}
