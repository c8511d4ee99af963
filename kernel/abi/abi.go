// Package abi is what the files that "sluice gen" writes are made of. It is calling
// convention 2, and stays as it is for their sake. Nothing in it is for code that is
// written by hand.
package abi

import (
	"cmp"
	"reflect"
	"runtime"

	"github.com/sluice/sluice/internal/compiled"
	"github.com/sluice/sluice/internal/method"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/internal/stale"
	"github.com/sluice/sluice/stream"
)

// A Program is a generated kernel whose arguments are the fields of A.
type Program[A any] compiled.Program

// An Operator is the portable Go of a reducer's custom operator.
type Operator struct {
	// Reducer is its position among the kernel's reducers.
	Reducer int
	// Merge combines each of n values into the one at the same place.
	Merge func(n int64, into, from []byte)
	// Identity stores that. If it is nil, the operator's own method is asked.
	Identity func(into []byte)

	_ struct{}
}

// New returns a kernel, given its IR, its portable Go, the digests of the declarations
// that they were made from, and its custom operators.
func New[A any](ir string, portable func(Call) error, sources string, operators ...Operator) *Program[A] {
	custom := make(map[int]compiled.Operator)
	for _, o := range operators {
		custom[o.Reducer] = compiled.Operator{Merge: o.Merge, Identity: o.Identity}
	}
	_, generated, _, _ := runtime.Caller(1)
	run := func(c *compiled.Call, tile compiled.Tile) error { return portable(Call{call: c, tile: tile}) }
	return (*Program[A])(compiled.New(ir, reflect.TypeFor[A](), run, custom, stale.Check(generated, sources)))
}

// Method gives the ready-made commands a method of the type R, as its IR and the digests of the
// declarations that it was made from.
func Method[R any](name, ir, sources string) struct{} {
	_, generated, _, _ := runtime.Caller(1)
	method.Register(reflect.TypeFor[R](), name, ir, stale.Check(generated, sources))
	return struct{}{}
}

// A Call is one run of a kernel's portable Go, over a tile of its range.
type Call struct {
	_    [0]func() // not comparable
	call *compiled.Call
	tile compiled.Tile
}

// Corner returns one of the bounds of the tile.
func (c *Call) Corner(i int) int64 {
	return int64([...]int{c.tile.X.Lo, c.tile.X.Hi, c.tile.Y.Lo, c.tile.Y.Hi, c.tile.Z}[i])
}

// Size returns that of the range in a dimension.
func (c *Call) Size(dimension int) int64 { return int64(c.call.Size[dimension]) }

// Dim returns a dimension of an argument.
func (c *Call) Dim(arg, dimension int) int64 { return int64(c.call.Dim(arg, dimension)) }

// Bytes returns the memory of an argument.
func (c *Call) Bytes(arg int) []byte { return c.call.Bytes(arg) }

// Printer returns an argument that is a stream.
func (c *Call) Printer(arg int) stream.Printer {
	return stream.Printer(port.NewHandle[port.Prints, byte](c.call.Ref(arg)))
}

// Fail returns the error for a check that has failed.
func (c *Call) Fail(check, file string, line int, operands ...int64) error {
	return c.call.Kernel.Fault(check, file, line, operands)
}

// Memory returns some bytes as scalars of one type.
func Memory[T bool | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64](bytes []byte) []T {
	return raw.Slice[T](bytes)
}

// Select returns yes if the condition holds, and otherwise no.
func Select[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// Min is the built-in min, which the kernel's package may have hidden.
func Min[T cmp.Ordered](x, y T) T { return min(x, y) }

// Max is the built-in max, which the kernel's package may have hidden.
func Max[T cmp.Ordered](x, y T) T { return max(x, y) }
