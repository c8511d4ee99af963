package main

import (
	"math/rand/v2"
	"slices"
)

// sampleSize is how many pixels the first palette is chosen among.
const sampleSize = 1 << 14

// seed returns a first palette of k different colours, or all that there are if
// that is fewer. It is k-means++ on a sample, and the same on every run.
func seed(pixels []colour, k int) []colour {
	sample := distinct(pixels, k+1)
	if len(sample) <= k {
		return sample
	}
	rng := rand.New(rand.NewPCG(1, 1))
	for range sampleSize {
		sample = append(sample, pixels[rng.IntN(len(pixels))])
	}
	palette := []colour{sample[rng.IntN(len(sample))]}
	nearest := slices.Repeat([]int64{1 << 62}, len(sample))
	for len(palette) < k {
		var total int64
		for i, c := range sample {
			nearest[i] = min(nearest[i], int64(distance(c, palette[len(palette)-1])))
			total += nearest[i]
		}
		// The further a colour is from those chosen, the likelier it is to be next.
		i := 0
		for draw := rng.Int64N(total); draw >= nearest[i]; i++ {
			draw -= nearest[i]
		}
		palette = append(palette, sample[i])
	}
	return palette
}

// distinct returns the first different colours, up to limit of them.
func distinct(pixels []colour, limit int) (found []colour) {
	seen := make(map[colour]bool)
	for i, c := range pixels {
		if i > 0 && c == pixels[i-1] || seen[c] {
			continue
		}
		seen[c] = true
		if found = append(found, c); len(found) == limit {
			break
		}
	}
	return found
}
