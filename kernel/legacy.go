package kernel

import (
	"math"
	"strings"

	"github.com/sluice/sluice/internal/port"
)

// In calling convention 1 a generated file holds a body in Go and a program in OpenCL C,
// as a hand-written Spec does. Files of release 4e992c0 use it, and so do the ready-made
// reductions. It differs from hand-written C in these ways:
//
//   - a buffer is three parameters: the pointer to its whole store, and its
//     offset and length in elements, as longs; so no view needs alignment;
//   - an image is the pointer, and its offset, width, height and pitch;
//   - after the fields come the range's size in each of three dimensions, as
//     longs, and then the two parameters of a driver.TrapArg;
//   - a range without work-groups is rounded up, and the kernel tests its index;
//     but if the kernel requires a work-group size, such a range counts groups;
//   - the function's name may have entryPrefix before it, to keep clear of C's
//     own, and then an #if on the line above names the extensions that it needs;
//   - with Spec.Inside there is a second function, with insidePrefix, for the
//     ranges that lie wholly inside.
//
// The C that is printed for convention 2 follows the first four.
const (
	entryPrefix  = "go_"
	insidePrefix = "goinside_"
)

// adoptLegacy finds the functions in the OpenCL C of convention 1, and what they need.
func (d *definition) adoptLegacy(source string, inside bool) {
	before, _, found := strings.Cut(source, "kernel void "+entryPrefix+d.name+"(")
	if !found {
		return
	}
	before = strings.TrimRight(before[:strings.LastIndexByte(before, '\n')+1], "\n")
	guard := before[strings.LastIndexByte(before, '\n')+1:]
	d.needs = func() needs {
		return needs{float64: strings.Contains(guard, "defined(cl_khr_fp64)"), atomics64: strings.Contains(guard, "defined(cl_khr_int64_base_atomics)")}
	}
	if d.entry.Name = entryPrefix + d.name; inside {
		d.proven = port.Entry{Source: d.entry.Source, Name: insidePrefix + d.name}
	}
}

// rows is a body, whatever the type of its arguments.
type rows interface{ inside(y, z int) bool }

// allInside reports whether every row of a range is inside. The indices are
// linear in y and z, so the corners decide, provided that nothing wraps around
// between them. Row 1 rules that out, as it shows the step to be below maxLen.
func allInside(b rows, size [3]int, maxLen int64) bool {
	lastY, lastZ := size[1]-1, size[2]-1
	if int64(max(lastY, lastZ)) > math.MaxInt64/4/max(maxLen, 1) {
		return false
	}
	return b.inside(0, 0) &&
		(lastY < 1 || b.inside(1, 0) && b.inside(lastY, 0)) &&
		(lastZ < 1 || b.inside(0, 1) && b.inside(0, lastZ) && b.inside(lastY, lastZ))
}
