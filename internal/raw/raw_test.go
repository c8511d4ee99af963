package raw_test

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/raw"
)

func TestOnlySizedTypesWithoutPointersCanBeMovedAsBytes(t *testing.T) {
	type point struct {
		At   [3]float32
		Seen bool
	}
	for _, value := range []any{true, int8(0), uintptr(0), 1.5, 1i, [2]point{}} {
		if err := raw.Check(reflect.TypeOf(value)); err != nil {
			t.Errorf("%T: %v", value, err)
		}
	}
	for _, value := range []any{
		"", new(int), []int{}, map[int]int{}, make(chan int), func() {}, [1]any{}, time.Time{},
		[2]struct{ Deep [1]error }{}, struct{}{}, [0]int{},
	} {
		if err := raw.Check(reflect.TypeOf(value)); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("%T", value)) {
			t.Errorf("%T: got %v", value, err)
		}
	}
}

func TestAllocIsExactZeroAndAligned(t *testing.T) {
	for size := 1; size < 40; size++ {
		b := raw.Alloc(size)
		if len(b) != size || cap(b) != size || slices.Max(b) != 0 || reflect.ValueOf(b).Pointer()%8 != 0 {
			t.Errorf("size %d: got %v at %p", size, b, b)
		}
	}
}

func TestBytesAndElementsShareMemory(t *testing.T) {
	values := []uint32{1, 2, 3}
	b := raw.Bytes(values)
	raw.Slice[uint32](b[4:])[1] = 30
	*raw.At[uint32](b, 4) = 20
	binary.NativeEndian.PutUint32(raw.BytesOf(&values[0]), 10)
	if !slices.Equal(values, []uint32{10, 20, 30}) || len(b) != 12 || len(raw.Slice[uint32](b[:11])) != 2 {
		t.Errorf("got %v in %d bytes", values, len(b))
	}
	if raw.Bytes[int](nil) != nil || raw.Slice[int](nil) != nil {
		t.Error("nil does not stay nil")
	}
}
