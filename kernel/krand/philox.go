package krand

import "math/bits"

// A block is four words: a counter, or the random bits that come from one.
type block struct{ w0, w1, w2, w3 uint32 }

// philox is Philox4x32-10, from "Parallel random numbers: as easy as 1, 2, 3" by
// Salmon, Moraes, Dror and Shaw (2011). For each key it is a permutation of the
// blocks, and the results for successive counters look random.
func philox(counter block, key uint64) block {
	// The rounds are written out, because the kernel compiler unrolls no loops.
	b := counter.round(key, 0).round(key, 1).round(key, 2).round(key, 3).round(key, 4)
	return b.round(key, 5).round(key, 6).round(key, 7).round(key, 8).round(key, 9)
}

// round does round n, whose key is n steps along two Weyl sequences.
func (b block) round(key uint64, n uint32) block {
	hi0, lo0 := bits.Mul32(b.w0, 0xd2511f53)
	hi1, lo1 := bits.Mul32(b.w2, 0xcd9e8d57)
	key0, key1 := uint32(key)+n*0x9e3779b9, uint32(key>>32)+n*0xbb67ae85
	return block{hi1 ^ b.w1 ^ key0, lo1, hi0 ^ b.w3 ^ key1, lo0}
}
