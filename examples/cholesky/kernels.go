package main

import "github.com/sluice/sluice/kernel"

//go:generate go run github.com/sluice/sluice/cmd/sluice gen

// A tile is a window, so a kernel knows its shape and cannot reach beyond it.
// Neighbouring items take neighbouring columns, so that they fill vectors.

// solve replaces a tile b with the x for which uᵀx = b, where u is upper triangular.
// Each item does one column.
//
//sluice:kernel name=newSolve
func solve(x kernel.Index, u kernel.WindowIn[float32], b kernel.WindowOut[float32]) {
	for y := range b.Height {
		rest := b.At(x, y)
		for k := range y {
			rest -= u.At(y, k) * b.At(x, k)
		}
		b.Set(x, y, rest/u.At(y, y))
	}
}

// update subtracts aᵀb from a tile c.
//
//sluice:kernel name=newUpdate
func update(p kernel.Index2, a, b kernel.WindowIn[float32], c kernel.WindowOut[float32]) {
	rest := c.At(p.X, p.Y)
	for k := range a.Height {
		rest -= a.At(p.Y, k) * b.At(p.X, k)
	}
	c.Set(p.X, p.Y, rest)
}
