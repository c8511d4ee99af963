// Package hint has the processor's hints for code that polls, and for memory that
// another core has written. They change only how long things take.
package hint

import "github.com/sluice/sluice/internal/raw"

// A CacheLine is padding, which keeps what one core writes away from what another reads.
type CacheLine [64]byte

// Prefetch starts to bring *p into this core's cache, to be written. It reads
// nothing, so others may be using *p.
func Prefetch[T any](p *T) {
	if p != nil {
		prefetch(raw.BytesOf(p))
	}
}

// PrefetchAll is [Prefetch] for the elements of a slice.
func PrefetchAll[T any](s []T) {
	if len(s) > 0 {
		prefetch(raw.Bytes(s))
	}
}
