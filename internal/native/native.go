// Package native runs machine code that is made at run time.
//
// It has the platform's side of that: which back end there is, memory that can be
// executed, and the way in. Another architecture needs a back end like package amd64,
// a file like enter_amd64.s, and its own version of the frame's layout here.
package native

import (
	"runtime"
	"sync"

	"github.com/sluice/sluice/internal/emit/amd64"
	"github.com/sluice/sluice/internal/emit/cpu"
	"github.com/sluice/sluice/internal/emit/spmd"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/raw"
)

// LeastLanes is how many of 32 bits the narrowest vectors have.
const LeastLanes = 8

// Code is a kernel that is ready to run, for as long as the process lives.
type Code struct {
	*amd64.Code
	frames sync.Pool
}

// Compile returns the code for a kernel, or why there is none. Its vectors may have up to [Lanes].
func Compile(k *kir.Kernel, options spmd.Options) (*Code, error) {
	code, err := amd64.Compile(spmd.Vectorize(cpu.Lower(k, options.MaxSize), options))
	if err != nil {
		return nil, err
	}
	if code.Bytes, err = executable(code.Bytes); err != nil {
		return nil, err
	}
	return &Code{Code: code}, nil
}

// A Frame is the state of one goroutine's use of some code.
type Frame struct {
	code  *Code
	words []int64
}

// Frame returns one from a pool, for a range of some size.
func (c *Code) Frame(size [3]int) *Frame {
	f, ok := c.frames.Get().(*Frame)
	if !ok {
		memory := raw.Alloc(c.FrameSize + amd64.FrameAlign)
		f = &Frame{c, raw.Slice[int64](memory[-raw.Address(memory)&(amd64.FrameAlign-1):])}
	}
	for d, n := range size {
		f.words[amd64.SizeWord+d] = int64(n)
	}
	return f
}

// Release returns the frame to its pool.
func (f *Frame) Release() { f.code.frames.Put(f) }

// Bind sets an argument. The frame does not keep its memory alive, and that must not be
// on a goroutine's stack, which can move.
func (f *Frame) Bind(arg int, memory []byte, dims *[kir.MaxDimensions]int) {
	words := f.words[amd64.ArgWord+arg*amd64.WordsPerArg:][:amd64.WordsPerArg]
	words[0] = int64(raw.Address(memory))
	for i, n := range dims {
		words[1+i] = int64(n)
	}
}

// Run does a tile. If a check fails, it returns that and its operands.
func (f *Frame) Run(tile *[cpu.Params]int) (check *kir.Instr, operands []int64) {
	for i, n := range tile {
		f.words[amd64.TileWord+i] = int64(n)
	}
	// The runtime gets its chance to stop the goroutine in the prologue of enter.
	status := enter(&f.code.Bytes[f.code.Start], &f.words[0])
	for status == amd64.Yielded {
		status = enter(&f.code.Bytes[f.code.Resume], &f.words[0])
	}
	if runtime.KeepAlive(f); status == amd64.Done {
		return nil, nil
	}
	check = f.code.Checks[status-amd64.FirstCheck]
	return check, f.words[amd64.OperandWord:][:len(check.Args)]
}
