package main

import (
	"math"

	"github.com/sluice/sluice/kernel"
)

//go:generate go run github.com/sluice/sluice/cmd/sluice gen

// at returns a pixel of a picture whose border goes on for ever.
func at[T uint8 | uint16](pixels kernel.In[T], width, height, x, y int) int32 {
	return int32(pixels[min(max(y, 0), height-1)*width+min(max(x, 0), width-1)])
}

// binomial weighs five neighbours much as a Gaussian would, and makes them 16
// times brighter. Two passes take a byte to 16 bits, with nothing rounded.
func binomial(a, b, c, d, e int32) uint16 { return uint16(a + 4*b + 6*c + 4*d + e) }

//sluice:kernel
func blurRows(p kernel.Index2, w, h int, in kernel.In[uint8], out kernel.Overwrite[uint16]) {
	x, y := p.X, p.Y
	out[y*w+x] = binomial(at(in, w, h, x-2, y), at(in, w, h, x-1, y), at(in, w, h, x, y), at(in, w, h, x+1, y), at(in, w, h, x+2, y))
}

//sluice:kernel
func blurColumns(p kernel.Index2, w, h int, in kernel.In[uint16], out kernel.Overwrite[uint16]) {
	x, y := p.X, p.Y
	out[y*w+x] = binomial(at(in, w, h, x, y-2), at(in, w, h, x, y-1), at(in, w, h, x, y), at(in, w, h, x, y+1), at(in, w, h, x, y+2))
}

// sobel writes the length of the gradient.
//
//sluice:kernel
func sobel(p kernel.Index2, w, h int, in kernel.In[uint16], out kernel.Overwrite[float32]) {
	x, y := p.X, p.Y
	falling := at(in, w, h, x+1, y+1) - at(in, w, h, x-1, y-1)
	rising := at(in, w, h, x+1, y-1) - at(in, w, h, x-1, y+1)
	dx := float32(falling + rising + 2*(at(in, w, h, x+1, y)-at(in, w, h, x-1, y)))
	dy := float32(falling - rising + 2*(at(in, w, h, x, y+1)-at(in, w, h, x, y-1)))
	out[y*w+x] = float32(math.Sqrt(float64(dx*dx + dy*dy)))
}

// normalise makes the strongest edge white. Any edge has a strength of at least
// 1, so the floor under the divisor matters only to a flat picture, which is black.
//
//sluice:kernel
func normalise(i kernel.Index, strength, strongest kernel.In[float32], out kernel.Overwrite[uint8]) {
	out[i] = uint8(strength[i]*255/max(strongest[0], 1) + 0.5)
}
