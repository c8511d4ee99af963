package drivertest

import (
	"bytes"
	"errors"
	"math"
	"slices"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/raw"
)

func tooLargeAllocation(r *rig) {
	if r.info.MaxAlloc >= math.MaxInt {
		r.Skip("no size is too large")
	}
	if m, err := r.context.Alloc(int(r.info.MaxAlloc + 1)); m != nil || !errors.Is(err, driver.ErrOutOfMemory) {
		r.Errorf("got %v, %v", m, err)
	}
}

func transfersMoveSpans(r *rig) {
	checkTransfers(r, 1000, []driver.Span{{Lo: 0, Hi: 1}, {Lo: 900, Hi: 1000}, {Lo: 3, Hi: 70}, {Lo: 70, Hi: 71}})
	checkTransfers(r, 10, nil)
}

func largeTransfers(r *rig) {
	const mib = 1 << 20
	checkTransfers(r, 2*mib, []driver.Span{{Lo: 1, Hi: mib + 2}})
	checkTransfers(r, 21*mib, []driver.Span{{Lo: 5, Hi: 9}, {Lo: 11, Hi: mib}, {Lo: mib + 7, Hi: 21*mib - 3}})
}

func checkTransfers(r *rig, size int, spans []driver.Span) {
	before, host := noise(1, size), noise(2, size)
	want := slices.Clone(before)
	for _, s := range spans {
		copy(want[s.Lo:s.Hi], host[s.Lo:])
	}
	m := r.upload(before)
	r.ok(r.lane.Write(m, host, spans))
	clear(host)
	r.expect(m, want)

	r.ok(r.lane.Read(m, before, spans))
	r.same(before, want)
	r.ok(r.lane.Read(m, host, spans))
	for _, s := range spans {
		clear(host[s.Lo:s.Hi])
	}
	r.same(host, make([]byte, size))
}

func transfersFollowWork(r *rig) {
	const size = 1 << 20
	m, want := r.memory(r.context.Alloc(size)), noise(1, size)
	r.ok(r.lane.Fill(m, driver.Span{Hi: size}, []byte{7}))
	r.ok(r.lane.Write(m, want, whole(want)))
	r.lane = r.newLane(false) // sees the write only if it is complete
	r.expect(m, want)
	r.ok(r.lane.Fill(m, driver.Span{Hi: size}, []byte{9}))
	r.expect(m, bytes.Repeat([]byte{9}, size))
}

func fillAnyPattern(r *rig) {
	patterns := [][]byte{make([]byte, 12), {1, 2, 1, 2, 1, 2}, {1, 2, 1}, {1, 2, 3, 4, 1, 2}}
	for _, n := range []int{1, 2, 3, 4, 8, 12, 16, 64, 128, 129, 256, 1000} {
		patterns = append(patterns, noise(byte(n), n))
	}
	want := noise(1, 40_000)
	m := r.upload(want)
	for _, pattern := range patterns {
		for _, offset := range []int{0, 1, 6, 256} {
			for _, count := range []int{1, 37} {
				r.ok(r.lane.Write(m, want, whole(want)))
				filled, lent := slices.Clone(want), slices.Clone(pattern)
				n := copy(filled[offset:], bytes.Repeat(pattern, count))
				r.ok(r.lane.Fill(m, driver.Span{Lo: offset, Hi: offset + n}, lent))
				clear(lent)
				r.expect(m, filled)
			}
		}
	}
}

func at(offset, rowPitch, slicePitch int) driver.Place {
	return driver.Place{Offset: offset, RowPitch: rowPitch, SlicePitch: slicePitch}
}

func in(m driver.Memory, p driver.Place) driver.Place {
	p.Memory = m
	return p
}

// copyModel is what Lane.Copy means.
func copyModel(to []byte, dst driver.Place, from []byte, src driver.Place, size [3]int) {
	for z := range size[2] {
		for y := range size[1] {
			copy(to[dst.Offset+y*dst.RowPitch+z*dst.SlicePitch:][:size[0]], from[src.Offset+y*src.RowPitch+z*src.SlicePitch:])
		}
	}
}

// In none of these do dst and src overlap, even in one buffer of 4096 bytes.
var boxes = []struct {
	name     string
	dst, src driver.Place
	size     [3]int
}{
	{"a row without pitches", at(1001, 0, 0), at(3, 0, 0), [3]int{500, 1, 1}},
	{"dense", at(2000, 10, 50), at(0, 10, 50), [3]int{10, 5, 4}},
	{"a rectangle", at(2005, 32, 0), at(3, 32, 0), [3]int{10, 7, 1}},
	{"different pitches", at(2005, 17, 0), at(3, 40, 0), [3]int{10, 7, 1}},
	{"two rows", at(2005, 17, 0), at(3, 40, 0), [3]int{10, 2, 1}},
	{"interleaved columns", at(10, 20, 0), at(0, 20, 0), [3]int{10, 9, 1}},
	{"interleaved with different pitches", at(4, 16, 0), at(0, 8, 0), [3]int{4, 9, 1}},
	{"rows that cross a multiple of the pitch", at(2028, 32, 0), at(30, 32, 0), [3]int{25, 6, 1}},
	{"a box", at(2100, 16, 128), at(277, 32, 256), [3]int{9, 5, 3}},
	{"a box with equal pitches", at(2100, 16, 128), at(21, 16, 128), [3]int{9, 5, 3}},
	{"slices that are no whole number of rows", at(2001, 16, 101), at(7, 12, 67), [3]int{9, 5, 3}},
	{"slices that end with their last row", at(2001, 16, 73), at(7, 12, 57), [3]int{9, 5, 3}},
	{"one row in each slice", at(2001, 0, 50), at(7, 0, 31), [3]int{9, 1, 6}},
	{"up to the last byte", at(4096-64*3-5, 64, 0), at(0, 64, 0), [3]int{5, 4, 1}},
}

func copyBoxes(r *rig) {
	for _, box := range boxes {
		r.sub(box.name, func(r *rig) {
			to, from := noise(1, 4096), noise(2, 4096)
			dst, src := r.upload(to), r.upload(from)
			r.ok(r.lane.Copy(in(dst, box.dst), in(src, box.src), box.size))
			copyModel(to, box.dst, from, box.src, box.size)
			r.expect(dst, to)

			r.ok(r.lane.Copy(in(src, box.dst), in(src, box.src), box.size))
			copyModel(from, box.dst, from, box.src, box.size)
			r.expect(src, from)
		})
	}
}

func subBuffersShare(r *rig) {
	lo := max(r.info.Align, 512)
	want := noise(1, 3*lo)
	parent := r.upload(want)
	a := r.memory(r.context.Sub(parent, driver.Span{Lo: lo, Hi: lo + 4*group}))
	b := r.memory(r.context.Sub(parent, driver.Span{Lo: 2 * lo, Hi: 3 * lo}))
	r.expect(a, want[lo:lo+4*group])

	r.launch(add(r.kernel("add"), a, group, 5))
	for i := range group {
		raw.Slice[uint32](want[lo:])[i] += 5
	}
	r.ok(r.lane.Fill(b, driver.Span{Lo: 1, Hi: 10}, []byte{1, 2, 3}))
	copy(want[2*lo+1:], bytes.Repeat([]byte{1, 2, 3}, 3))
	r.ok(r.lane.Copy(in(b, at(20, 0, 0)), in(a, at(2, 0, 0)), [3]int{8, 1, 1}))
	copy(want[2*lo+20:][:8], want[lo+2:])
	size := [3]int{3, 4, 1}
	r.ok(r.lane.Copy(in(b, at(100, 16, 0)), in(a, at(1, 8, 0)), size))
	copyModel(want[2*lo:], at(100, 16, 0), want[lo:], at(1, 8, 0), size)
	r.ok(r.lane.Write(b, want[:lo], []driver.Span{{Lo: 300, Hi: 310}}))
	copy(want[2*lo+300:], want[300:310])
	r.expect(parent, want)
}
