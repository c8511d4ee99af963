package mem

import (
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/strict"
)

// newPool returns a pool on a device with some memory. The test must give back every block.
func newPool(t *testing.T, memory int) (*Pool, *strict.Device) {
	d := strict.New(strict.Memory(memory))
	p := &Pool{Context: must(d.Open()), Info: d.Info(), Tree: new(cleanup.Tree)}
	p.Parent = p.Tree.Add(cleanup.Context, p.Context, nil)
	t.Cleanup(func() {
		p.Empty()
		p.Parent.Close()
		is(t, "after emptying the pool", d.Check(), nil)
	})
	return p, d
}

func put(p *Pool, blocks ...*Block) {
	for _, b := range blocks {
		for _, evicted := range p.Put(b) {
			evicted.Free()
		}
	}
}

func TestABlockIsReusedForASimilarSizeOnceItIsPutBack(t *testing.T) {
	p, _ := newPool(t, 1<<20)
	first := must(p.Get(1000))
	put(p, first)
	larger, similar, another := must(p.Get(2000)), must(p.Get(990)), must(p.Get(1000))
	defer put(p, larger, similar, another)
	if larger == first || similar != first || another == first {
		t.Error("the block did not go to the first request of its size alone")
	}
	if pooled, allocations := p.Stats().Pooled, p.Stats().Allocations; pooled != 0 || allocations != 3 {
		t.Errorf("%d bytes are pooled after %d allocations, want 0 after 3", pooled, allocations)
	}
}

func TestSizesAreRoundedUpByAtMostAnEighth(t *testing.T) {
	p, _ := newPool(t, 1<<20)
	for size := 1; size < 1<<18; size += 1 + size/7 {
		b := must(p.Get(size))
		if b.Free(); b.Size < size || b.Size > size+max(size/8, 63) {
			t.Errorf("got %d bytes for %d", b.Size, size)
		}
	}
}

func TestSizesAreExactOnRequestAndWhenTooLargeToPool(t *testing.T) {
	for size, exact := range map[int]bool{1001: true, 1<<18 + 1: false, 1<<20 - 1: false} {
		p, _ := newPool(t, 1<<20)
		p.Exact = exact
		b := must(p.Get(size))
		if b.Free(); b.Size != size {
			t.Errorf("got %d bytes for %d", b.Size, size)
		}
	}
}

func TestAPoolKeepsAtMostAQuarterOfTheDevicesMemory(t *testing.T) {
	const memory = 1 << 16
	p, d := newPool(t, memory)
	random := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		put(p, must(p.Get(1+random.IntN(memory/3))), must(p.Get(1+random.IntN(memory/30))))
		if pooled := p.Stats().Pooled; pooled == 0 || pooled > memory/4 || pooled != int64(d.Counts().Bytes) {
			t.Fatalf("%d bytes are pooled, and %d allocated", pooled, d.Counts().Bytes)
		}
	}
}

func TestAPoolKeepsABoundedNumberOfBlocks(t *testing.T) {
	p, d := newPool(t, 1<<30)
	blocks := make([]*Block, maxPooled+10)
	for i := range blocks {
		blocks[i] = must(p.Get(1))
	}
	if put(p, blocks...); d.Counts().Live.Buffers != maxPooled {
		t.Errorf("%d blocks are kept, want %d", d.Counts().Live.Buffers, maxPooled)
	}
}

func TestAPoolPassesOnTheDriversError(t *testing.T) {
	p, _ := newPool(t, 1000)
	_, err := p.Get(1001)
	is(t, "asking for too much", err, driver.ErrOutOfMemory)
}

func TestAGaugeRemembersItsPeak(t *testing.T) {
	var g Gauge
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() { g.Add(10) })
	}
	group.Wait()
	g.Add(-50)
	g.Add(5)
	if now, peak := g.Load(); now != 35 || peak != 80 {
		t.Errorf("it is at %d with a peak of %d, want 35 and 80", now, peak)
	}
}
