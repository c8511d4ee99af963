package algorithm_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/sluice/sluice/algorithm"
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/reduction"
)

// stableOrder returns the indices of keys, sorted by the standard library.
func stableOrder[K any](keys []K, compare func(a, b K) int) []int {
	indices := make([]int, len(keys))
	for i := range indices {
		indices[i] = i
	}
	slices.SortFunc(indices, func(i, j int) int { return cmp.Or(compare(keys[i], keys[j]), i-j) })
	return indices
}

func pick[T any](values []T, indices []int) []T {
	picked := make([]T, len(indices))
	for i, index := range indices {
		picked[i] = values[index]
	}
	return picked
}

func checkSort[K reduction.Real](r rig, what string, keys []K) {
	r.Helper()
	k := guard(r, keys)
	r.submit(algorithm.Sort(k.view))
	k.expect(r, fmt.Sprintf("%s %T", what, keys), pick(keys, stableOrder(keys, cmp.Compare)), sameBits)
}

func checkPairs[V any, K reduction.Real](r rig, what string, keys []K) {
	r.Helper()
	values := noise[V](r, len(keys))
	k, v, order := guard(r, keys), guard(r, values), stableOrder(keys, cmp.Compare)
	r.submit(algorithm.SortPairs(k.view, v.view))
	what = fmt.Sprintf("%s %T with %T", what, keys, values)
	k.expect(r, what+", keys", pick(keys, order), sameBits)
	v.expect(r, what+", values", pick(values, order), sameBits)
}

func sortsType[K reduction.Real](r rig) {
	r.Helper()
	for _, n := range []int{100, 2500} {
		checkSort(r, "mixed", mixedKeys[K](r, n))
		checkPairs[int32](r, "mixed", mixedKeys[K](r, n))
	}
}

func TestPairsAreSortedStablyAndKeepTheirBits(t *testing.T) {
	onUndisguisedDevices(t, func(r rig) {
		checkPairs[int64](r, "mixed", mixedKeys[float32](r, 100))
		checkPairs[int32](r, "mixed", mixedKeys[float32](r, 2100))
	})
}

func TestEveryTypeOfKeyIsSortedAsCompareOrdersIt(t *testing.T) {
	onFastDevices(t, func(r rig) {
		for _, test := range []func(rig){
			sortsType[int8], sortsType[int16], sortsType[int32], sortsType[int64], sortsType[int],
			sortsType[uint8], sortsType[uint16], sortsType[uint32], sortsType[uint64], sortsType[uintptr],
			sortsType[float32], sortsType[float64], sortsType[celsius],
		} {
			test(r)
		}
	})
}

func TestValuesOfEverySizeAndAlignmentFollowTheirKeys(t *testing.T) {
	onFastDevices(t, func(r rig) {
		for _, test := range []func(rig, string, []int8){
			checkPairs[byte, int8], checkPairs[uint16, int8], checkPairs[[4]byte, int8], checkPairs[[7]uint16, int8], checkPairs[float32, int8],
			checkPairs[[3]int32, int8], checkPairs[complex128, int8], checkPairs[[5]int32, int8], checkPairs[[33]float64, int8],
		} {
			test(r, "few", mixedKeys[int8](r, 9))
			test(r, "many", mixedKeys[int8](r, 1500))
		}
	})
}

func TestEveryLengthIsSorted(t *testing.T) {
	onFastDevices(t, func(r rig) {
		for _, n := range []int{0, 1, 2, 3, 128, 129, 1024, 1025, 2047, 2048, 2049, 1 << 14, 1<<14 + 1, 70_001} {
			checkPairs[int32](r, "mixed", mixedKeys[int16](r, n))
		}
		checkSort(r, "empty", []float64{})
		checkSort(r, "single", []float64{1})
	})
}

func TestEveryArrangementIsSorted(t *testing.T) {
	onFastDevices(t, func(r rig) {
		for name, keys := range patterns(r, 5000) {
			checkPairs[int32](r, name, keys)
		}
	})
}

// An OpenCL processor passes for a GPU here, and the case is small enough for a simulator that
// looks for races.
func TestAWorkGroupSortsSeveralTilesInTurn(t *testing.T) {
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		if d == device.Host() || sluicetest.IsFake(d) && !*all {
			t.Skip("the host has no tiles, and the interpreter needs -all")
		}
		r := newRig(t, disguise(d, func(i *driver.Info) { i.Kind, i.Units = driver.GPU, 1 }))
		checkPairs[int32](r, "mixed", mixedKeys[int8](r, 7*2048+100))
	})
}

func TestAGPUWithSmallWorkGroupsSortsToo(t *testing.T) {
	for _, limit := range []func(*driver.Info){
		func(i *driver.Info) { i.MaxGroup = 64 },
		func(i *driver.Info) { i.MaxGroupDim[0] = 64 },
		func(i *driver.Info) { i.LocalMemory = 16 << 10 },
	} {
		d, _ := sluicetest.Strict(t, limit)
		r := newRig(t, d)
		checkPairs[int32](r, "mixed", mixedKeys[float32](r, 20_000))
	}
}

func TestMoreThan2To31KeysAreSorted(t *testing.T) {
	if !*huge {
		t.Skip("needs -huge")
	}
	const each = 1<<23 + 1<<16 // of every byte, so that those of the last two lie beyond 2^31
	r := newRig(t, device.Fastest())
	keys := make([]uint8, 256*each)
	for i := range keys {
		keys[i] = uint8(i * 37)
	}
	b := buffer.From(r.g, keys)
	r.submit(algorithm.Sort(b))
	if err := b.Close(); err != nil {
		t.Fatal(err)
	}
	for i, key := range keys {
		if int(key) != i/each {
			t.Fatalf("key %d is %d, want %d", i, key, i/each)
		}
	}
}
