package main

import (
	"fmt"
	"math"
	"math/rand/v2"
)

const (
	dim    = 128 // the length of an activation
	tokens = 32
	layers = 6

	tableSize = tokens * dim
	// A layer is its weights, its biases and some padding. That leaves the first
	// layer aligned for any device, and the rest for none.
	layerSize = dim*dim + dim + 3
)

// A modelFile is a table of embeddings, one row for each token, and then the layers.
type modelFile []float32

func newModelFile() modelFile {
	random := rand.New(rand.NewPCG(1, 2))
	file := make(modelFile, tableSize+layers*layerSize)
	for i := range file {
		file[i] = float32(random.NormFloat64() / 8)
	}
	return file
}

// check compares an answer with the one that plain Go gives.
func (f modelFile) check(token int, got []float32) error {
	want := f[token*dim:][:dim]
	for l := range layers {
		layer, next := f[tableSize+l*layerSize:], make([]float32, dim)
		for i := range next {
			next[i] = neuron(layer[i*dim:][:dim], layer[dim*dim+i], want)
		}
		want = next
	}
	for i := range want {
		if !(math.Abs(float64(got[i]-want[i])) <= 1e-4) {
			return fmt.Errorf("element %d of the answer is %g, not %g", i, got[i], want[i])
		}
	}
	return nil
}

func neuron(weights []float32, bias float32, in []float32) float32 {
	for k, w := range weights {
		bias += w * in[k]
	}
	return max(bias, 0)
}
