// Package kir is the intermediate representation of kernels. "sluice gen" makes
// it from Go, generated files carry it as text, and every back end reads it.
//
// The IR is typed and structured. Its values are scalars, and each is defined
// once, by the instruction that stands for it. What changes lies in a variable or
// in a [Memory]. There are no pointers, no aggregates and no jumps but [Break], and
// all that Go leaves implicit, such as checks and the order of evaluation, is spelt
// out. A value can be used from its definition to the end of the list that holds it.
//
// Code is made with a [Builder], which simplifies as it goes, and is never edited:
// a pass is a [Rewriter] that copies it into a new Builder. docs/ir.md describes
// the text.
package kir

import (
	"iter"
	"slices"
)

// A Kernel is the code that runs once for each item, or each work-group, of a range.
type Kernel struct {
	Func
	Dims      int       // of the range, or zero for a kernel that runs once
	Group     [3]int    // the size of a work-group, or zeros
	Unchecked bool      // a device may leave out the checks
	Args      []*Memory // what a launch supplies, in order
	Files     []string  // that positions refer to
	Texts     []string  // that [Text] refers to
}

// Grouped reports whether the kernel runs for each work-group.
func (k *Kernel) Grouped() bool { return k.Group[0] != 0 }

// GroupItems returns the number of items in a work-group, or 1 if there are none.
func (k *Kernel) GroupItems() int { return max(k.Group[0]*k.Group[1]*k.Group[2], 1) }

// Reducers returns the arguments that are reducers.
func (k *Kernel) Reducers() []*Memory {
	return slices.DeleteFunc(slices.Clone(k.Args), func(m *Memory) bool { return !m.Space.Reduces() })
}

// With returns a kernel like k that has other code.
func (k *Kernel) With(f *Func) *Kernel {
	other := *k
	other.Func = *f
	return &other
}

// A Func is a kernel's body, a reducer's operator, or a function of the math
// library. The last two have no effects and cannot fail.
type Func struct {
	Name    string
	Params  []*Instr
	Body    []*Instr
	Results []*Instr
	Outline bool // it is seldom called, and is not worth inlining
	IDs     int  // is above the ID of every instruction
	// OpenCLC, if it is set, defines the function by its name, in place of a Body. It is never part of a file.
	OpenCLC string
}

// Memories returns the memories that the code uses, in the order of first use.
func (f *Func) Memories() (list []*Memory) {
	seen := make(map[*Memory]bool)
	for in := range Walk(f.Body) {
		if in.Mem != nil && !seen[in.Mem] {
			seen[in.Mem], list = true, append(list, in.Mem)
		}
	}
	return list
}

// Views returns the types that the code takes each memory to hold.
func (f *Func) Views() map[*Memory][]Type {
	views := make(map[*Memory][]Type)
	for in := range Walk(f.Body) {
		if t := in.Accessed(); t != Void && !slices.Contains(views[in.Mem], t) {
			views[in.Mem] = append(views[in.Mem], t)
		}
	}
	return views
}

// An Instr is an instruction, and the value that it defines.
type Instr struct {
	Op    Op
	Type  Type
	Depth int16 // the number of loops around it
	ID    int32 // unique in its Func
	Pos   Pos
	Aux   uint64 // a number whose meaning depends on Op
	Args  []*Instr
	Mem   *Memory
	Func  *Func
	Body  []*Instr
	Else  []*Instr
	Range Interval // holds the value, if that is an integer
}

// A Pos is a place in the user's source. Text keeps only the file and line of a check.
type Pos struct {
	Line   int32
	File   uint16 // an index into Kernel.Files
	Column uint16
}

// Int returns the value of an integer constant.
func (in *Instr) Int() (value int64, ok bool) {
	return int64(in.Aux), in.Op == Const && in.Type.IsInt()
}

// Is reports whether in is the integer constant n.
func (in *Instr) Is(n int64) bool {
	value, ok := in.Int()
	return ok && value == n
}

// IsPowerOfTwo reports whether in is an integer constant that is one.
func (in *Instr) IsPowerOfTwo() bool {
	n, ok := in.Int()
	return ok && n > 0 && n&(n-1) == 0
}

// Accessed returns the type that a Load, a Store or an atomic operation takes its
// memory to hold, and Void for any other instruction.
func (in *Instr) Accessed() Type {
	switch {
	case in.Op == Load:
		return in.Type
	case in.Op == Store, in.Op.Atomic():
		return in.Args[1].Type
	}
	return Void
}

// Tested returns the operands that a check tests. Any others say which item it is.
func (in *Instr) Tested() []*Instr {
	if in.Op == CheckIndex || in.Op == CheckSlice {
		return in.Args[:2]
	}
	return in.Args[:1]
}

// Walk yields each instruction of a list, and after it those that it holds.
func Walk(list []*Instr) iter.Seq[*Instr] {
	return func(yield func(*Instr) bool) { walk(list, yield) }
}

func walk(list []*Instr, yield func(*Instr) bool) bool {
	for _, in := range list {
		if !yield(in) || in.Op.Nests() && (!walk(in.Body, yield) || !walk(in.Else, yield)) {
			return false
		}
	}
	return true
}

// Contains reports whether some instruction in a list, at any depth, passes a test.
func Contains(list []*Instr, test func(*Instr) bool) bool {
	return !walk(list, func(in *Instr) bool { return !test(in) })
}

// Holds reports whether a list has an instruction with one of some operations, at any depth.
func Holds(list []*Instr, ops ...Op) bool {
	return Contains(list, func(in *Instr) bool { return slices.Contains(ops, in.Op) })
}

// Escapes reports whether a Break in the lists of a construct leaves more than the construct.
func (in *Instr) Escapes() bool {
	inside := make(map[*Instr]bool)
	return Contains([]*Instr{in}, func(inner *Instr) bool {
		if inner.Op.Nests() {
			inside[inner] = true
		}
		return inner.Op == Break && !inside[inner.Args[0]]
	})
}

// Count returns the number of instructions in a list, at any depth.
func Count(list []*Instr) (n int) {
	for range Walk(list) {
		n++
	}
	return n
}
