package main

import (
	"errors"
	"fmt"
	"math"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/queue"
)

var errNotPositiveDefinite = errors.New("the matrix is not positive definite")

// A matrix is n rows of n elements in one buffer, cut into square tiles. The last tile
// of each row and column may be smaller.
type matrix struct {
	elements *buffer.Buffer[float32]
	n, side  int
	tiles    [][]*buffer.Window[float32] // by row and column, on and above the diagonal
}

func newMatrix(elements *buffer.Buffer[float32], n, side int) *matrix {
	m := &matrix{elements: elements, n: n, side: side, tiles: make([][]*buffer.Window[float32], (n+side-1)/side)}
	for i := range m.tiles {
		m.tiles[i] = make([]*buffer.Window[float32], len(m.tiles))
		for j := i; j < len(m.tiles); j++ {
			m.tiles[i][j] = elements.Window(buffer.Box{X: j * side, Y: i * side, Width: m.size(j), Height: m.size(i), RowPitch: n})
		}
	}
	return m
}

// size returns the rows in the i-th row of tiles, which is also the columns in the i-th column.
func (m *matrix) size(i int) int { return min(m.side, m.n-i*m.side) }

// factor submits the commands that replace the upper triangle of m with the U for which
// UᵀU = m. They come in the order of the textbook's loops, and name no dependency: the graph
// finds from their tiles which can overlap. The tiles on the diagonal are done on the host.
func (m *matrix) factor(host, device *queue.Queue) error {
	tiles := m.tiles
	for k := range tiles {
		if err := host.Submit(m.factorTile(k)); err != nil {
			return err
		}
		for j := k + 1; j < len(tiles); j++ {
			if err := device.Submit(newSolve(m.size(j), tiles[k][k], tiles[k][j])); err != nil {
				return err
			}
		}
		for i := k + 1; i < len(tiles); i++ {
			for j := i; j < len(tiles); j++ {
				if err := device.Submit(newUpdate(m.size(j), m.size(i), tiles[k][i], tiles[k][j], tiles[i][j])); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// factorTile returns the command that factors the k-th tile of the diagonal. If that fails,
// the graph skips all the commands that would need the tile.
func (m *matrix) factorTile(k int) queue.Group {
	first, size := k*m.side, m.size(k)
	return func(h *queue.Handler) {
		h.Name("factor")
		tile := m.tiles[k][k].ReadWrite(h)
		h.TrySingleTask(func() error {
			if row := factorInPlace(tile.Slice(), size, m.n); row < size {
				return fmt.Errorf("%w: the pivot of row %d is not above zero", errNotPositiveDefinite, first+row)
			}
			return nil
		})
	}
}

// factorInPlace factors a square whose rows are pitch apart, and returns how many rows it could do.
func factorInPlace(a []float32, size, pitch int) int {
	for y := range size {
		row := a[y*pitch+y : y*pitch+size]
		for k := range y {
			above := a[k*pitch+y:][:len(row)]
			for x, u := range above {
				row[x] -= above[0] * u
			}
		}
		if !(row[0] > 0) {
			return y
		}
		pivot := float32(math.Sqrt(float64(row[0])))
		for x := range row {
			row[x] /= pivot
		}
	}
	return size
}
