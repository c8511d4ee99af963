package goroutine_test

import (
	"runtime"
	"testing"

	"github.com/sluice/sluice/internal/goroutine"
)

func TestEachGoroutineKeepsAnIDOfItsOwn(t *testing.T) {
	own, ids, end := goroutine.Current(), make(chan goroutine.ID), make(chan struct{})
	defer close(end)
	seen := map[goroutine.ID]bool{0: true, own: true}
	for range 100 {
		go func() { ids <- goroutine.Current(); <-end }()
		id := <-ids
		if runtime.GC(); seen[id] || goroutine.Current() != own {
			t.Fatalf("ID %d is taken, or %d has changed", id, own)
		}
		seen[id] = true
	}
}
