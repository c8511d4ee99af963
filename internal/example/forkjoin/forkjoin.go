// Package forkjoin runs a loop on goroutines, as a program would without Sluice. It is
// the peer in the benchmarks and examples, and no part of the library.
package forkjoin

import "sync"

// For gives each of some goroutines an equal share of n items, and waits for them.
func For(goroutines, n int, do func(share, lo, hi int)) {
	if goroutines == 1 {
		do(0, 0, n)
		return
	}
	var wg sync.WaitGroup
	for share := range goroutines {
		wg.Go(func() { do(share, n*share/goroutines, n*(share+1)/goroutines) })
	}
	wg.Wait()
}
