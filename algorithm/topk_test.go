package algorithm_test

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/sluice/sluice/algorithm"
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

func sameIndexed[T reduction.Real](a, b reduction.Indexed[T]) bool {
	return a.Index == b.Index && sameBits(a.Value, b.Value)
}

// checkRows tries TopK and BottomK, for each k, on an input that has some rows.
func checkRows[T reduction.Real](r rig, what string, x reduction.Input[T], rows [][]T, ks ...int) {
	r.Helper()
	for _, c := range []struct {
		name    string
		command func(reduction.Input[T], int, *buffer.Buffer[reduction.Indexed[T]]) queue.Group
		compare func(a, b T) int
	}{
		{"TopK", algorithm.TopK[T], func(a, b T) int { return cmp.Compare(b, a) }},
		{"BottomK", algorithm.BottomK[T], cmp.Compare[T]},
	} {
		orders := make([][]int, len(rows))
		for y, row := range rows {
			orders[y] = stableOrder(row, c.compare)
		}
		for _, k := range ks {
			var want []reduction.Indexed[T]
			for y, row := range rows {
				for _, i := range orders[y][:k] {
					want = append(want, reduction.Indexed[T]{Index: i, Value: row[i]})
				}
			}
			result := guard(r, noise[reduction.Indexed[T]](r, len(want)))
			r.submit(c.command(x, k, result.view))
			result.expect(r, fmt.Sprintf("%s of %s %T, k = %d", c.name, what, rows, k), want, sameIndexed)
		}
	}
}

func checkRow[T reduction.Real](r rig, what string, row []T, ks ...int) {
	r.Helper()
	checkRows(r, fmt.Sprint(len(row), " ", what), guard(r, row).view, [][]T{row}, ks...)
}

// checkWindow uses a window with gaps after its rows and its slices.
func checkWindow[T reduction.Real](r rig, width, height, depth int, ks ...int) {
	r.Helper()
	box := buffer.Box{X: 2, Y: 1, Width: width, Height: height, Depth: depth, RowPitch: width + 3}
	box.SlicePitch = (height + 2) * box.RowPitch
	values := mixedKeys[T](r, depth*box.SlicePitch)
	var rows [][]T
	for z := range depth {
		for y := range height {
			rows = append(rows, values[z*box.SlicePitch+(box.Y+y)*box.RowPitch+box.X:][:width])
		}
	}
	checkRows(r, fmt.Sprintf("%d by %d by %d", width, height, depth), guard(r, values).view.Window(box), rows, ks...)
}

func selectsType[T reduction.Real](r rig) {
	r.Helper()
	checkRow(r, "mixed", mixedKeys[T](r, 2500), 1, 20, 2500)
}

func TestTheBestOfEachRowComeFirstWithTheirBits(t *testing.T) {
	onUndisguisedDevices(t, func(r rig) { checkWindow[float32](r, 1100, 1, 2, 40, 400) })
}

func TestEveryTypeIsSelectedAsCompareOrdersIt(t *testing.T) {
	onFastDevices(t, func(r rig) {
		for _, test := range []func(rig){
			selectsType[int8], selectsType[int16], selectsType[int32], selectsType[int64],
			selectsType[uint8], selectsType[uint16], selectsType[uint32], selectsType[uint64],
			selectsType[float32], selectsType[float64], selectsType[celsius],
		} {
			test(r)
		}
	})
}

func TestEveryKOfAShortRowIsSelected(t *testing.T) {
	onFastDevices(t, func(r rig) {
		for _, n := range []int{0, 1, 2, 15, 16, 17, 50} {
			for k := range n + 1 {
				checkRow(r, "mixed", mixedKeys[int8](r, n), k)
			}
		}
	})
}

func TestEveryArrangementIsSelectedFrom(t *testing.T) {
	onFastDevices(t, func(r rig) {
		for name, row := range patterns(r, 5000) {
			checkRow(r, name, row, 1, 2, 312, 313, 1025, 4999)
		}
		checkRow(r, "random", noise[int32](r, 70_001), 1, 3, 1500)
	})
}

func TestWindowsOfEveryShapeAreSelectedFrom(t *testing.T) {
	onFastDevices(t, func(r rig) {
		checkWindow[float32](r, 4, 3000, 1, 1, 2, 4)
		checkWindow[float32](r, 0, 3, 1, 0)
		checkWindow[float32](r, 5, 0, 1, 0, 5)
		for range 25 {
			width := 1 + r.random.IntN(2<<r.random.IntN(12))
			few := 1 + r.random.IntN(width/16+1)
			checkWindow[int16](r, width, 1+r.random.IntN(4), 1+r.random.IntN(3), few, r.random.IntN(width+1))
		}
	})
}

func TestElementsBeyond2To31AreSelected(t *testing.T) {
	if !*huge {
		t.Skip("needs -huge")
	}
	const n = 1<<31 + 1000
	r := newRig(t, device.Fastest())
	x := make([]uint8, n)
	x[7], x[n-500], x[n-1] = 1, 1, 2
	result := guard(r, make([]reduction.Indexed[uint8], 4))
	r.submit(algorithm.TopK(buffer.From(r.g, x), 4, result.view))
	result.expect(r, "TopK", []reduction.Indexed[uint8]{{Index: n - 1, Value: 2}, {Index: 7, Value: 1}, {Index: n - 500, Value: 1}, {}}, sameIndexed)
}
