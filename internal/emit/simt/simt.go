// Package simt holds what the back ends for devices share. There each item of a kernel is
// a thread, and all the threads of a work-group run the same code.
//
// [Prepare] gives a kernel that form. [Lower] also optimises it, and spells out in the IR all that a
// thread does: it finds its items, meets the others at barriers, prints, and reports
// a failed check. What is left maps onto an assembly language one instruction at a time.
package simt

import "github.com/sluice/sluice/internal/kir"

// A Program is the source of one kernel, and what it asks of a device.
type Program struct {
	Source, Entry      string
	Float64, Atomics64 bool
	FMA64              bool // a fused multiply and add of float64
	Private, Local     int  // bytes for each item, and for each work-group
	Sites              Sites
	// Each is the most items of a row that a thread can run. If it is above 1, the launch says how many,
	// in a word before the range's size.
	Each int
}

// Prepare returns a kernel that every thread can run, without the checks for which omit, if
// there is one, returns true.
func Prepare(k *kir.Kernel, omit func(check *kir.Instr) bool) *kir.Kernel {
	if k = withoutChecks(k, omit); k.Grouped() {
		return distribute(k)
	}
	return k
}

// optimise is [Prepare], and does what a compiler of C would go on to do for a GPU. The result has its barriers.
func optimise(k *kir.Kernel, omit func(check *kir.Instr) bool) *kir.Kernel {
	if k = unroll(withoutChecks(k, omit)); k.Grouped() {
		return synchronise(loadAhead(useShuffles(distribute(k))))
	}
	return loadAhead(k.With(kir.Simplify(&k.Func, k.Group)))
}

func withoutChecks(k *kir.Kernel, omit func(check *kir.Instr) bool) *kir.Kernel {
	r := k.Rewriter()
	r.Visit = func(in *kir.Instr) *kir.Instr {
		if in.Op.Checks() && (k.Unchecked || omit != nil && omit(in)) {
			return nil
		}
		return r.Copy(in)
	}
	return k.With(r.Run(&k.Func))
}

// cheapen rewrites the arithmetic of lowered code for a processor of 32 bits, whose assembler knows no ranges.
func cheapen(f *kir.Func) *kir.Func {
	r := kir.NewRewriter(f, kir.NewBuilder(f.Name, [3]int{}))
	r.ReduceStrength(f, func(*kir.Instr) bool { return true })
	reduce := r.Visit
	r.Visit = func(in *kir.Instr) *kir.Instr {
		if in.Op == kir.Mul && in.Type == kir.I64 && !in.Fits(kir.I32) {
			// The rounds of a batch then share one product, and differ by terms that no loop changes.
			if x, offset := in.Args[0].Offset(); offset != 0 {
				y := r.Value(in.Args[1])
				return r.Within(in.Range, func() *kir.Instr { return r.Op(kir.Add, r.Op(kir.Mul, r.Value(x), y), r.OpInt(kir.Mul, y, offset)) })
			}
		}
		return reduce(in)
	}
	return r.Run(f)
}
