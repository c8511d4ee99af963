package pass

import (
	"reflect"
	"sync"
)

var cache sync.Map // of *V, by the type V

// Cached returns the one V of the process, which stands in for a generic package-level variable.
func Cached[V any](create func() *V) *V {
	key := reflect.TypeFor[V]()
	v, ok := cache.Load(key)
	if !ok {
		v, _ = cache.LoadOrStore(key, create())
	}
	return v.(*V)
}
