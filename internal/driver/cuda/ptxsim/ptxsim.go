// Package ptxsim interprets a subset of PTX, so that tests can run CUDA
// kernels on a machine that has no GPU. It follows NVIDIA's PTX ISA reference
// and shares nothing with the code that writes PTX, which it exists to check.
//
// [Parse] checks types and decodes each statement into instructions over a
// flat array of 64-bit slots, which hold registers and immediates alike. An
// instruction reads only as many low bits of a slot as its type has. Functions
// cannot recurse, so each has a fixed range of slots and there is no stack.
//
// [Kernel.Run] runs one block at a time, and each thread of the block until it
// exits or waits at a barrier, shuffle or vote. A thread that spins until
// another thread writes to memory may therefore spin forever.
//
// The interpreter is stricter than hardware:
//
//   - Every access must be aligned, and must stay inside one variable or one
//     global allocation. Variables lie far apart, at addresses that have the
//     declared alignment and no more.
//   - All live threads of a block must wait at the same barrier, and all live
//     members of a shuffle or vote at the same instruction.
//   - A data race in shared memory is an error. Volatile accesses count as
//     atomic, and two threads may write the same value.
//   - Where the reference leaves a value undefined, every byte of it is 0xdb.
//   - Floating-point instructions whose result the assembler may choose, such
//     as add without .rn, are refused.
package ptxsim

// poison stands for an undefined value. As a float it is large and finite,
// because min, max and comparisons would hide a NaN.
const (
	poisonByte        = 0xdb
	poison     uint64 = poisonByte * 0x0101010101010101
)

// A Module is a parsed PTX text.
type Module struct {
	kernels map[string]*Kernel
}

// Kernel returns the entry with the given name, or nil if there is none.
func (m *Module) Kernel(name string) *Kernel { return m.kernels[name] }

// A Kernel is an entry of a module. Its fields must not be changed.
type Kernel struct {
	Params     []Param
	Shared     int    // bytes of static shared memory
	Local      int    // bytes of local memory for each thread, on the deepest chain of calls
	MaxThreads int    // the product of .maxntid or .reqntid, or 0
	Required   [3]int // .reqntid, or zeros

	name      string
	body      *routine
	code      []instruction // the body, after the functions that it may call
	variables []variable
	paramSize int
}

// A Param is the place of one parameter in the packed parameter block.
type Param struct {
	Offset, Size int
}

// A Launch describes one run of a kernel.
type Launch struct {
	Grid, Block [3]int
	Shared      int    // bytes of dynamic shared memory
	Params      []byte // the packed parameter block

	// Memory returns the global allocation that holds an address, or nil data
	// if there is none. Its answers must hold until the run ends. Addresses
	// from 0xf000000000000000 up belong to the module's own tables.
	Memory func(address uint64) (base uint64, data []byte)
}
