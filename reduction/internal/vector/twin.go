package vector

import "github.com/sluice/sluice/internal/raw"

// These are the twins of the routines whose result depends on the grouping. Each
// folds the whole rows of x, and returns how many elements that was.

// maxLanes is the width of a row of float32. Narrower types are integers, for
// which any grouping gives the same result.
const maxLanes = rowBytes / 4

func width[T any]() int { return min(maxLanes, rowBytes/raw.Size[T]()) }

func sumRows[T Number](x []T) (total T, n int) {
	if n = wholeRows[T](len(x)); n == 0 {
		return 0, 0
	}
	var row [maxLanes]T
	lanes := row[:copy(row[:width[T]()], x)]
	for at := len(lanes); at < n; at += len(lanes) {
		for i, v := range x[at:][:len(lanes)] {
			lanes[i] += v
		}
	}
	return sumLanes(lanes), n
}

func dotRows[T Real](x, y []T) (total T, n int) {
	if n = wholeRows[T](len(x)); n == 0 {
		return 0, 0
	}
	var row [maxLanes]T
	lanes := row[:width[T]()]
	for i := range lanes {
		lanes[i] = x[i] * y[i]
	}
	for at := len(lanes); at < n; at += len(lanes) {
		x, y := x[at:][:len(lanes)], y[at:][:len(lanes)]
		for i := range lanes {
			lanes[i] += T(x[i] * y[i]) //nolint:unconvert // it forbids a fused multiply and add
		}
	}
	return sumLanes(lanes), n
}

func sumLanes[T Number](lanes []T) T {
	for half := len(lanes) / 2; half > 0; half /= 2 {
		for i := range half {
			lanes[i] += lanes[i+half]
		}
	}
	return lanes[0]
}

func productRows[T Number](x []T) (total T, n int) {
	if n = wholeRows[T](len(x)); n == 0 {
		return 1, 0
	}
	var row [maxLanes]T
	lanes := row[:copy(row[:width[T]()], x)]
	for at := len(lanes); at < n; at += len(lanes) {
		for i, v := range x[at:][:len(lanes)] {
			lanes[i] *= v
		}
	}
	for half := len(lanes) / 2; half > 0; half /= 2 {
		for i := range half {
			lanes[i] *= lanes[i+half]
		}
	}
	return lanes[0], n
}
