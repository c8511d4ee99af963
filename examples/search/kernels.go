package main

import "github.com/sluice/sluice/kernel"

//go:generate go run github.com/sluice/sluice/cmd/sluice gen

// measure finds the square of the distance from query p.X to vector p.Y. The vectors are as in the file, each
// after its length. The queries are transposed, so neighbouring items read neighbouring numbers and share the vector.
//
//sluice:kernel name=newMeasure
func measure(p kernel.Index2, vectors, queries kernel.In[float32], dimensions, width, rows int, squares kernel.Overwrite[float32]) {
	var sum float32
	for i, v := range vectors[p.Y*(dimensions+1)+1:][:dimensions] {
		d := queries[i*width+p.X] - v
		sum += d * d
	}
	squares[p.X*rows+p.Y] = sum
}
