package kir

// An Op is what an instruction does.
type Op uint8

// The operations. Arithmetic is Go's: integers wrap, and each floating-point
// operation is rounded by itself. Operands have the type of the result unless a
// comment says otherwise.
const (
	Nop Op = iota

	// These three stand in no list, and can be used anywhere.

	Const // has the bits Aux
	Text  // is Kernel.Texts[Aux], for Print
	Param // is parameter Aux of a Func

	Add
	Sub
	Mul
	Div // an integer divisor is not zero
	Rem // likewise
	And
	Or
	Xor
	Shl // the count is taken as unsigned, and can exceed the width
	Shr // likewise; it keeps the sign of a signed type
	Min // as Go's built-in function
	Max
	Neg
	Not
	Abs // this and the next six are for floats
	Sqrt
	Floor
	Ceil
	Trunc
	RoundEven
	FMA
	OnesCount    // of an unsigned type
	LeadingZeros // likewise
	MulHigh      // the upper half of a product of 32 or 64 bits
	Eq           // this and the next three compare two values of one type
	Ne
	Lt
	Le
	Select  // is its second operand if the first is true, and otherwise its third
	Convert // between numbers; what a float gives beyond an integer's range depends on the device
	Bitcast // between a float and the unsigned integer of its size

	ID     // is the index of the item, or of the work-group, in dimension Aux
	Size   // is the number of those in dimension Aux
	Item   // is the item's index within its work-group, in a phase
	Dim    // is dimension Aux of Mem
	Call   // calls Func, and is its first result
	Result // is result Aux of a Call

	Var // declares a variable with an initial value
	Get // reads a Var
	Set // changes a Var

	Load      // reads Mem at an index
	Store     // writes a value to Mem at an index
	Zero      // clears all of Mem
	AtomicAdd // the atomic operations take an index and a value, and are the old value
	AtomicMin // this and the next are for floats, which AtomicAdd takes as well
	AtomicMax
	AtomicAnd
	AtomicOr
	AtomicSwap
	AtomicCAS // takes an index, the value to expect and the value to store, and is true if it stores
	Combine   // gives a reducer a value's fields, after an index if it is an array
	Print     // prints its operands to Mem, as Println does if Aux is 1

	CheckIndex  // fails unless its first operand is below its second, both taken as unsigned
	CheckSlice  // fails unless its first operand is at most its second, likewise
	CheckDivide // fails if its operand is zero
	CheckShift  // fails if its operand is negative

	If
	Block // runs its Body once
	Loop  // repeats its Body
	For   // runs its Body as each integer from its first operand up to its second
	Phase // runs its Body for each item of the work-group, in any order or at once
	Break // leaves the Block, Loop or For that is its operand

	// The rest are for back ends, and are never part of a file.

	Lanes  // is a For whose rounds are independent, and may run side by side
	Serial // within Lanes, runs its Body for one round at a time, in order
	Lane   // is the position of a round of Lanes among the Aux that run side by side

	Barrier // waits for all threads of a work-group, and is true if the operand of any is
	Shuffle // is its first operand as the lane of a warp that its second names has it; its third has a bit for each lane that takes part
)

var opNames = []string{
	Nop: "nop", Const: "const", Text: "text", Param: "param",
	Add: "add", Sub: "sub", Mul: "mul", Div: "div", Rem: "rem", And: "and", Or: "or", Xor: "xor", Shl: "shl", Shr: "shr",
	Min: "min", Max: "max", Neg: "neg", Not: "not", Abs: "abs", Sqrt: "sqrt",
	Floor: "floor", Ceil: "ceil", Trunc: "trunc", RoundEven: "roundeven", FMA: "fma",
	OnesCount: "onescount", LeadingZeros: "leadingzeros", MulHigh: "mulhigh",
	Eq: "eq", Ne: "ne", Lt: "lt", Le: "le", Select: "select", Convert: "convert", Bitcast: "bitcast",
	ID: "id", Size: "size", Item: "item", Dim: "dim", Call: "call", Result: "result",
	Var: "var", Get: "get", Set: "set", Load: "load", Store: "store", Zero: "zero",
	AtomicAdd: "atomicadd", AtomicMin: "atomicmin", AtomicMax: "atomicmax",
	AtomicAnd: "atomicand", AtomicOr: "atomicor", AtomicSwap: "atomicswap", AtomicCAS: "atomiccas",
	Combine: "combine", Print: "print",
	CheckIndex: "checkindex", CheckSlice: "checkslice", CheckDivide: "checkdivide", CheckShift: "checkshift",
	If: "if", Block: "block", Loop: "loop", For: "for", Phase: "phase", Break: "break", Lanes: "lanes", Serial: "serial", Lane: "lane",
	Barrier: "barrier", Shuffle: "shuffle",
}

// String returns the operation's name in text.
func (op Op) String() string { return opNames[op] }

// Floats reports whether the instruction stands in no list.
func (op Op) Floats() bool { return Const <= op && op <= Param }

// Computes reports whether the result follows from the operands alone.
func (op Op) Computes() bool { return Add <= op && op <= Bitcast }

// Pure reports whether the operation has no effect, and reads nothing that changes.
func (op Op) Pure() bool { return Const <= op && op <= Result }

// Compares reports whether the operation is a comparison.
func (op Op) Compares() bool { return Eq <= op && op <= Le }

// Atomic reports whether the operation is an atomic one.
func (op Op) Atomic() bool { return AtomicAdd <= op && op <= AtomicCAS }

// Applies returns what an atomic operation does to the old value and its own, or Nop if it only stores.
func (op Op) Applies() Op {
	return [AtomicCAS + 1]Op{AtomicAdd: Add, AtomicMin: Min, AtomicMax: Max, AtomicAnd: And, AtomicOr: Or}[op]
}

// Writes reports whether the operation changes its Mem, or shows what other threads have changed.
func (op Op) Writes() bool { return Store <= op && op <= Print || op == Barrier }

// Checks reports whether the operation is a check.
func (op Op) Checks() bool { return CheckIndex <= op && op <= CheckShift }

// Nests reports whether the instruction has a Body.
func (op Op) Nests() bool { return If <= op && op <= Serial && op != Break }

// Repeats reports whether the Body can run more than once.
func (op Op) Repeats() bool { return op == Loop || op == For || op == Phase || op == Lanes }

func (op Op) commutes() bool {
	switch op {
	case Add, Mul, And, Or, Xor, Min, Max, Eq, Ne, MulHigh:
		return true
	}
	return false
}

func (op Op) hasMem() bool { return op == Dim || Load <= op && op <= Print }

func (op Op) hasAux() bool {
	return ID <= op && op <= Dim || op == Result || op == Print || op == Lanes || op == Lane
}

// Harmless reports whether in has no effect and cannot fault, so that it may be
// run where its value is not wanted.
func (in *Instr) Harmless() bool {
	switch in.Op {
	case Div, Rem:
		return in.Type.IsFloat() || !in.Args[1].Range.Has(0)
	case Load:
		return (in.Mem.Space == Value || in.Mem.Space == Table) &&
			in.Args[0].Range.Within(0, int64(in.Mem.Size/in.Type.Size())-1)
	}
	return in.Op.Pure()
}
