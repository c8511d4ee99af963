// Package krand makes pseudo-random numbers, in kernels and in plain Go.
//
// A seed has 2^64 independent streams, and starting one costs nothing. Give each
// item its own, and the results depend neither on the device nor on the number
// of workers:
//
//	r := krand.New(seed, uint64(i))
//	x[i] = r.NormFloat32()
//
// The numbers that a seed and a stream give will be the same in every release.
// The generator is Philox4x32-10. It is not fit for keys or other secrets.
package krand

import (
	"math"
	"math/bits"

	"github.com/sluice/sluice/kernel/kmath"
)

// A Rand is a position in a stream of random 32-bit words. A copy repeats the
// numbers of the original, and a buffer of them carries streams from one launch
// to the next. The zero value is New(0, 0).
//
// A *Rand is a [math/rand/v2.Source]. It is not safe for concurrent use.
type Rand struct {
	seed, stream uint64
	drawn        uint64 // counts the words that have been used
	unused       block  // starts with the words that remain of the last block
}

// New returns the start of a stream. Its block n of four words is Philox4x32-10
// of the counter stream·2^64 + n, with the seed as the key.
func New(seed, stream uint64) Rand { return Rand{seed: seed, stream: stream} }

// Uint32 returns the next word.
func (r *Rand) Uint32() uint32 {
	if r.drawn%4 == 0 {
		n := r.drawn / 4
		r.unused = philox(block{uint32(n), uint32(n >> 32), uint32(r.stream), uint32(r.stream >> 32)}, r.seed)
	}
	// Moving the words up keeps them in registers, where an index would not.
	b := r.unused
	r.unused = block{b.w1, b.w2, b.w3, 0}
	r.drawn++
	return b.w0
}

// Uint64 returns the next two words, with the first as the lower half.
func (r *Rand) Uint64() uint64 {
	lo := r.Uint32()
	return uint64(r.Uint32())<<32 | uint64(lo)
}

// IntN returns an integer in [0, n), each as likely as any other. If n is not
// positive it divides by zero, which panics in plain Go and fails a kernel.
func (r *Rand) IntN(n int) int {
	bound := uint64(max(n, 0))
	if bound > math.MaxUint32 {
		return int(r.below64(bound))
	}
	return int(r.below32(uint32(bound)))
}

// below32 is Lemire's method. The upper half of word·n is uniform once the
// products whose lower half is below 2^32 mod n are rejected.
func (r *Rand) below32(n uint32) uint32 {
	for {
		// The first test nearly always saves the division, but never if n is 0.
		if hi, lo := bits.Mul32(r.Uint32(), n); lo > n-1 || lo >= -n%n {
			return hi
		}
	}
}

// below64 draws as many bits as n-1 has, until they are less than n.
func (r *Rand) below64(n uint64) uint64 {
	spare := uint(bits.LeadingZeros64(n - 1))
	for {
		if x := r.Uint64() >> spare; x < n {
			return x
		}
	}
}

// Float32 returns a uniform multiple of 2^-24 in [0, 1). It uses one word.
func (r *Rand) Float32() float32 { return float32(r.Uint32()>>8) * 0x1p-24 }

// Float64 returns a uniform multiple of 2^-53 in [0, 1). It uses two words.
func (r *Rand) Float64() float64 { return float64(r.Uint64()>>11) * 0x1p-53 }

// NormFloat32 returns a normally distributed number with mean 0 and standard
// deviation 1. It uses one word, so its size is at most 6.34.
func (r *Rand) NormFloat32() float32 {
	x := r.Uint32()
	return normal(float32(x|1)*0x1p-32, x&1 != 0)
}

// NormFloat64 is like [Rand.NormFloat32]. It uses two words, so its size is at
// most 9.16.
func (r *Rand) NormFloat64() float64 {
	x := r.Uint64()
	return normal(float64(x|1)*0x1p-64, x&1 != 0)
}

// normal returns a number whose size a normal variable exceeds with probability
// p. Inverting the distribution suits vectors, since it rejects nothing and needs
// no table.
func normal[T kmath.Float](p T, negative bool) T {
	// The conversion forbids Go to fuse the product with a caller's sum.
	z := T(math.Sqrt2 * kmath.Erfcinv(p)) //nolint:unconvert // It forces a rounding.
	if negative {
		return -z
	}
	return z
}
