// Package sparse holds square sparse matrices, and reads and writes them in the
// Matrix Market format. It is part of an example, and not of Sluice's API.
package sparse

import (
	"fmt"
	"math"
	"slices"
)

// maxEntries is the most that the indices of a Matrix can count.
const maxEntries = math.MaxInt32

// A Matrix is square, and stored by rows. The entries of row i are those from
// Starts[i] up to Starts[i+1], in order of column. Indices start at zero, but
// errors count from one, as files do.
type Matrix struct {
	Starts  []int32
	Columns []int32
	Values  []float64
}

// Rows returns the number of rows.
func (m *Matrix) Rows() int { return max(len(m.Starts)-1, 0) }

// At returns the element in row i and column j.
func (m *Matrix) At(i, j int) float64 {
	if k, ok := slices.BinarySearch(m.Columns[m.Starts[i]:m.Starts[i+1]], int32(j)); ok {
		return m.Values[int(m.Starts[i])+k]
	}
	return 0
}

// Multiply sets y to the elements of the product of m and x, from that of row first.
func (m *Matrix) Multiply(y []float64, first int, x []float64) {
	starts := m.Starts[first:][:len(y)+1]
	for i := range y {
		columns := m.Columns[starts[i]:starts[i+1]]
		values := m.Values[starts[i]:][:len(columns)]
		var sum float64
		for k, j := range columns {
			sum += values[k] * x[j]
		}
		y[i] = sum
	}
}

// Asymmetry returns the largest relative difference between mirrored elements. It is an
// error, which names a pair, if that is more than the rounding of a program that computed
// them apart in float32.
func (m *Matrix) Asymmetry() (largest float64, _ error) {
	const rounding = 2e-6
	for i := range m.Rows() {
		for k := m.Starts[i]; k < m.Starts[i+1]; k++ {
			j := int(m.Columns[k])
			a, b := m.Values[k], m.At(j, i)
			if a == b {
				continue
			}
			// What is left of a sum that cancelled is as large as the diagonal's rounding.
			diagonal := math.Sqrt(math.Abs(m.At(i, i))) * math.Sqrt(math.Abs(m.At(j, j)))
			if largest = max(largest, math.Abs(a-b)/max(math.Abs(a), math.Abs(b), diagonal)); largest > rounding {
				return 0, fmt.Errorf("the matrix is not symmetric: element (%d, %d) is %g, but (%d, %d) is %g", i+1, j+1, a, j+1, i+1, b)
			}
		}
	}
	return largest, nil
}

// Poisson returns the seven-point Laplacian of a cubic grid with side points
// along each edge, and zero outside it.
func Poisson(side int) (*Matrix, error) {
	const largest = 512
	if side < 1 || side > largest {
		return nil, fmt.Errorf("a grid has from 1 to %d points on a side, not %d", largest, side)
	}
	n := side * side * side
	m := &Matrix{Starts: make([]int32, 1, n+1), Columns: make([]int32, 0, 7*n), Values: make([]float64, 0, 7*n)}
	add := func(inside bool, column int, value float64) {
		if inside {
			m.Columns, m.Values = append(m.Columns, int32(column)), append(m.Values, value)
		}
	}
	for i := range n {
		x, y, z := i%side, i/side%side, i/side/side
		add(z > 0, i-side*side, -1)
		add(y > 0, i-side, -1)
		add(x > 0, i-1, -1)
		add(true, i, 6)
		add(x < side-1, i+1, -1)
		add(y < side-1, i+side, -1)
		add(z < side-1, i+side*side, -1)
		m.Starts = append(m.Starts, int32(len(m.Values)))
	}
	return m, nil
}
