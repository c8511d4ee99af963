// Package recycle reuses objects that one core takes and another gives back.
//
// A [sync.Pool] is slow at that, since each Get must steal from another processor.
// Here objects travel in magazines, as in Bonwick's allocator: each user has a [Cache]
// of its own, and visits the shared [Depot] only to swap a whole magazine.
package recycle

import "sync"

const magazineSize = 32

type magazine[T any] struct {
	count   int
	objects [magazineSize]*T
}

// A Depot holds the magazines of any number of caches. The garbage collector takes those
// that stay unused. The zero Depot is empty, and is safe for concurrent use.
type Depot[T any] struct{ full, empty sync.Pool }

// A Cache is one goroutine's stock of objects. The zero Cache is empty.
type Cache[T any] struct{ loaded *magazine[T] }

// Get returns the object that was put last, or nil if there is none to be had.
func (c *Cache[T]) Get(d *Depot[T]) *T {
	if c.loaded == nil || c.loaded.count == 0 {
		full, ok := d.full.Get().(*magazine[T])
		if !ok {
			return nil
		}
		if c.loaded != nil {
			d.empty.Put(c.loaded)
		}
		c.loaded = full
	}
	m := c.loaded
	m.count--
	object := m.objects[m.count]
	m.objects[m.count] = nil
	return object
}

// Peek returns what Get would after some more calls, if that is in the cache, or nil.
func (c *Cache[T]) Peek(calls int) *T {
	if m := c.loaded; m != nil && calls < m.count {
		return m.objects[m.count-1-calls]
	}
	return nil
}

// Put adds an object that nobody uses any more.
func (c *Cache[T]) Put(d *Depot[T], object *T) {
	if c.loaded == nil || c.loaded.count == magazineSize {
		if c.loaded != nil {
			d.full.Put(c.loaded)
		}
		var ok bool
		if c.loaded, ok = d.empty.Get().(*magazine[T]); !ok {
			c.loaded = new(magazine[T])
		}
	}
	c.loaded.objects[c.loaded.count] = object
	c.loaded.count++
}
