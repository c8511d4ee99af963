// Package simt holds what the back ends for devices share. There each item of a kernel is
// a thread, and all the threads of a work-group run the same code.
//
// [Prepare] gives a kernel that form. [Lower] goes on to spell out, in the IR, all that a
// thread then does: it finds its items, meets the others at barriers, prints, and reports
// a failed check. What is left maps onto an assembly language one instruction at a time.
package simt

import (
	"slices"

	"github.com/sluice/sluice/internal/kir"
)

// A Program is the source of one kernel, and what it asks of a device.
type Program struct {
	Source, Entry      string
	Float64, Atomics64 bool
	Private, Local     int // bytes for each item, and for each work-group
	Sites              Sites
	// Each is the most items of a row that a thread can run. If it is above 1, the launch says how many,
	// in a word before the range's size.
	Each int
}

// Prepare returns a kernel that every thread can run, without the checks for which omit, if
// there is one, returns true.
func Prepare(k *kir.Kernel, omit func(check *kir.Instr) bool) *kir.Kernel {
	r := k.Rewriter()
	r.Visit = func(in *kir.Instr) *kir.Instr {
		if in.Op.Checks() && (k.Unchecked || omit != nil && omit(in)) {
			return nil
		}
		return r.Copy(in)
	}
	if k = k.With(r.Run(&k.Func)); k.Grouped() {
		return distribute(k)
	}
	return k
}

// ReadsShared reports whether code outside the phases reads memory that they can write. Then a
// phase needs a barrier before it, as well as after.
func ReadsShared(list []*kir.Instr) bool {
	return slices.ContainsFunc(list, func(in *kir.Instr) bool {
		return in.Op == kir.Load && in.Mem.Space != kir.Private && in.Mem.Writable() ||
			in.Op != kir.Phase && (ReadsShared(in.Body) || ReadsShared(in.Else))
	})
}
