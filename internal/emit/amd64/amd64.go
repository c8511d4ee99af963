// Package amd64 turns a planned kernel into machine code for x86-64 with AVX2, FMA and BMI2,
// or with AVX-512 if the plan is for vectors of 16 lanes.
//
// The code goes through four steps. A compiler (compile.go, and the files that it names)
// picks instructions on virtual registers. A few peephole passes tidy those, an allocator
// gives each register a place, and an assembler encodes the result.
//
// The code is entered by a call, with rbx pointing at its frame and r14 at the goroutine,
// and returns a status in rax. It calls nothing and keeps all its state in the frame. So
// when Go's runtime wants the goroutine to stop, a loop can return [Yielded] and later be resumed.
package amd64

import (
	bytes "encoding/binary"
	"errors"
	"slices"

	"github.com/sluice/sluice/internal/emit/cpu"
	"github.com/sluice/sluice/internal/emit/spmd"
	"github.com/sluice/sluice/internal/kir"
)

// The statuses. From FirstCheck on, one is the position of a failed check in [Code.Checks].
const (
	Done = iota
	Yielded
	FirstCheck
)

// The frame starts with these words, of 8 bytes. Its address is a multiple of FrameAlign.
const (
	TileWord    = 0                     // the parameters of the code
	SizeWord    = TileWord + cpu.Params // the size of the range
	OperandWord = SizeWord + 3          // those of a failed check
	ArgWord     = OperandWord + 8       // for each argument, its address and its dimensions
	WordsPerArg = 1 + kir.MaxDimensions

	FrameAlign = 64
)

const (
	maxVector = 64 // bytes
	maxFrame  = 1 << 30
)

// Code is a compiled kernel. It can be placed at any multiple of 64.
type Code struct {
	Bytes         []byte
	Start, Resume int // where to enter: at first, and after Yielded
	FrameSize     int
	Checks        []*kir.Instr
}

// A program is the state that a kernel and the functions that it calls share.
type program struct {
	encoder
	kernel    *kir.Kernel
	streamed  map[*kir.Memory]bool // see [streamed]
	frameSize int
	labels    []int32 // the offset of each
	constants []byte
	pooled    map[string]int32
	memories  map[*kir.Memory]mem
	routines  map[*kir.Func]*routine
	pending   []*routine
	checks    []*kir.Instr

	exit, yield label
}

// A routine is a function that is called, and not inlined.
type routine struct {
	*kir.Func
	entry           label
	params, results mem
}

// Compile returns the code for a plan.
func Compile(plan *spmd.Plan) (*Code, error) {
	if kir.Holds(plan.Body, kir.Print) {
		return nil, errors.New("it prints to a stream")
	}
	p := &program{
		kernel: plan.Kernel, frameSize: 8 * (ArgWord + WordsPerArg*len(plan.Args)), labels: []int32{0},
		pooled: make(map[string]int32), memories: make(map[*kir.Memory]mem), routines: make(map[*kir.Func]*routine),
	}
	p.avx512, p.streamed = plan.Lanes == 16, streamed(plan)
	p.exit, p.yield = p.newLabel(), p.newLabel()
	c := p.newCompiler(&plan.Func, plan.Shapes)
	for i, param := range plan.Params {
		c.define(param, c.recall(load[1], word(TileWord+i)))
	}
	c.list(plan.Body)
	c.emit(inst{form: loadImm, d: rax, imm: Done})
	c.jump(p.exit)
	c.assemble()
	for len(p.pending) > 0 { // a routine can call others
		next := p.pending[0]
		p.pending = p.pending[1:]
		p.compileRoutine(next)
	}
	resume := p.compileExits()
	if p.frameSize > maxFrame {
		return nil, errors.New("its arrays are too large")
	}
	return &Code{Bytes: p.link(), Resume: int(p.labels[resume]), FrameSize: p.frameSize, Checks: p.checks}, nil
}

func word(i int) mem { return mem{base: frameReg, disp: int32(8 * i)} }

func (p *program) newLabel() label {
	p.labels = append(p.labels, 0)
	return label(len(p.labels) - 1)
}

// reserve returns some bytes of the frame. More than a word are aligned for vectors.
func (p *program) reserve(size int) mem {
	align := 8
	if size > align {
		align = p.vectorSize()
	}
	at := (p.frameSize + align - 1) &^ (align - 1)
	p.frameSize = at + (size+align-1)&^(align-1)
	return mem{base: frameReg, disp: int32(min(at, maxFrame))}
}

// pool returns the place of some constant bytes.
func (p *program) pool(data []byte) mem {
	at, ok := p.pooled[string(data)]
	if !ok {
		at = int32(len(p.constants))
		p.pooled[string(data)] = at
		p.constants = append(p.constants, data...)
		p.constants = append(p.constants, make([]byte, -len(data)&(p.vectorSize()-1))...)
	}
	return mem{pooled: true, disp: at}
}

func (p *program) routine(f *kir.Func) *routine {
	if p.routines[f] == nil {
		p.routines[f] = &routine{f, p.newLabel(), p.reserve(8 * len(f.Params)), p.reserve(8 * len(f.Results))}
		p.pending = append(p.pending, p.routines[f])
	}
	return p.routines[f]
}

// compileRoutine compiles a function for one lane. It changes no register of its caller's.
func (p *program) compileRoutine(r *routine) {
	c, back, saved := p.newCompiler(r.Func, spmd.Analyze(r.Func)), p.reserve(8), p.reserve(savedSize)
	c.place(r.entry)
	c.write(save[1], back, rax)
	c.emit(inst{form: saveAll, mem: saved})
	for i, param := range r.Params {
		c.define(param, c.loadScalar(param.Type, r.params.plus(8*i)))
	}
	c.list(r.Body)
	for i, result := range r.Results {
		c.storeScalar(result.Type, r.results.plus(8*i), c.scalar(result))
	}
	c.emit(inst{form: restoreAll, mem: saved})
	c.emit(inst{form: jumpTo, mem: back})
	c.assemble()
}

// compileExits adds the code that returns to Go, and returns the label that comes back from it.
func (p *program) compileExits() (resume label) {
	a, back, saved := assembler{listing: p.newListing()}, location{mem: p.reserve(8)}, p.reserve(savedSize)
	all := slices.Concat(generalRegs, p.vectorRegs())
	p.labels[p.yield] = int32(len(p.code))
	a.copy(back, location{reg: rax})
	a.preserve(true, saved, all)
	p.constant(rax, Yielded)
	p.labels[p.exit] = int32(len(p.code))
	if len(p.streamed) > 0 {
		p.encode(sfence, 0, none, none, location{reg: rax}, 0)
	}
	p.encode(vzeroupper, 0, none, none, location{}, 0)
	p.encode(ret, 0, none, none, location{}, 0)

	resume = p.newLabel()
	p.labels[resume] = int32(len(p.code))
	a.preserve(false, saved, all)
	p.encode(jumpTo, 0, none, none, back, 0)
	return resume
}

// link puts the constants after the code, and fills in the distances.
func (p *program) link() []byte {
	p.align(64)
	for _, f := range p.fixups {
		to := int32(len(p.code)) + f.pooled
		if f.label != 0 {
			to = p.labels[f.label]
		}
		bytes.LittleEndian.PutUint32(p.code[f.at:], uint32(to-f.from))
	}
	return append(p.code, p.constants...)
}
