package main

import (
	"math"

	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/reduction"
)

//go:generate go run github.com/sluice/sluice/cmd/sluice gen

// The kernels use only integers, so every device gives the same picture.

type colour struct{ R, G, B, A uint8 }

// A cluster is the pixels that are nearest to one colour: their sum and number.
type cluster struct{ R, G, B, A, N int64 }

// distance returns the square of the distance between two colours.
func distance(p, q colour) int32 {
	r, g, b, a := int32(p.R)-int32(q.R), int32(p.G)-int32(q.G), int32(p.B)-int32(q.B), int32(p.A)-int32(q.A)
	return r*r + g*g + b*b + a*a
}

// assign labels a pixel with the nearest colour of the palette, and adds it to
// that colour's cluster and its distance to the loss.
//
//sluice:kernel name=newAssign
func assign(i kernel.Index, pixels, palette kernel.In[colour], labels kernel.Overwrite[uint8],
	clusters *reduction.Array[cluster, reduction.Plus], loss *reduction.Var[int64, reduction.Plus],
) {
	p := pixels[i]
	// With the label in its low byte, the least key needs no branch to find.
	least := int32(math.MaxInt32)
	for k, c := range palette {
		least = min(least, distance(p, c)<<8|int32(k))
	}
	labels[i] = uint8(least)
	clusters.Combine(int(least&0xff), cluster{int64(p.R), int64(p.G), int64(p.B), int64(p.A), 1})
	loss.Combine(int64(least >> 8))
}

// recentre moves a colour to the mean of its cluster.
//
//sluice:kernel name=newRecentre
func recentre(k kernel.Index, clusters kernel.In[cluster], palette kernel.Out[colour]) {
	if c := clusters[k]; c.N > 0 {
		palette[k] = colour{mean(c.R, c.N), mean(c.G, c.N), mean(c.B, c.N), mean(c.A, c.N)}
	}
}

func mean(sum, n int64) uint8 { return uint8((sum + n/2) / n) }
