package recycle_test

import (
	"testing"

	"github.com/sluice/sluice/internal/recycle"
)

func TestObjectsPassFromOneCacheToAnotherAtMostOnce(t *testing.T) {
	var depot recycle.Depot[int]
	var giver, taker recycle.Cache[int]
	for i := range 1000 {
		giver.Put(&depot, &i)
	}
	seen := map[int]bool{}
	for _, c := range []*recycle.Cache[int]{&taker, &giver} {
		for {
			next, object := c.Peek(0), c.Get(&depot)
			if object == nil {
				break
			}
			if seen[*object] || next != nil && next != object {
				t.Fatalf("got %d twice, or not as foreseen", *object)
			}
			seen[*object] = true
		}
		// The race detector makes pools forget a quarter of what they are given.
		if len(seen) < 300 {
			t.Fatalf("only %d objects came back", len(seen))
		}
	}
}
