// Package hint has the processor's hints for code that polls, and for memory that
// another core has written. They change only how long things take.
package hint

import "github.com/sluice/sluice/internal/raw"

// A CacheLine is padding, which keeps what one core writes away from what another reads.
type CacheLine [64]byte

// An Area is some memory to fetch, or none. Fetching reads nothing, so others may be using it.
type Area struct {
	first *byte
	size  int
}

// Of returns the memory of *p, or none if p is nil.
func Of[T any](p *T) Area {
	if p == nil {
		return Area{}
	}
	return Area{&raw.BytesOf(p)[0], raw.Size[T]()}
}

// Fetch starts to bring a into this core's cache, to be read.
func (a Area) Fetch() {
	if a.size > 0 {
		fetch(a.first, a.size)
	}
}

// Claim is like Fetch for memory that is to be written.
func (a Area) Claim() {
	if a.size > 0 {
		claim(a.first, a.size)
	}
}
