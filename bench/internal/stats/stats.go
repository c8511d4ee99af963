// Package stats summarises measurements.
package stats

import (
	"math"
	"slices"
	"time"
)

// Quantile returns the value that a fraction q of the samples lie below,
// interpolating between the nearest two. There must be at least one sample.
func Quantile[T float64 | time.Duration](samples []T, q float64) T {
	sorted := slices.Sorted(slices.Values(samples))
	whole, part := math.Modf(q * float64(len(sorted)-1))
	lo, hi := sorted[int(whole)], sorted[min(int(whole)+1, len(sorted)-1)]
	return lo + T(part*float64(hi-lo))
}

// Median returns the middle of the samples, of which there must be at least one.
func Median[T float64 | time.Duration](samples []T) T { return Quantile(samples, 0.5) }

// Round rounds x to a number of decimal places.
func Round(x float64, places int) float64 {
	scale := math.Pow10(places)
	return math.Round(x*scale) / scale
}
