package ptxsim

import (
	"errors"
	"fmt"
	"slices"
)

// These limits are the same on every GPU that the subset targets.
var (
	maxBlockThreads = 1024
	maxBlock        = [3]int{1024, 1024, 64}
	maxGrid         = [3]int{1<<31 - 1, 65535, 65535}
)

// A block is the state of one launch. It serves each block of the grid in turn.
type block struct {
	kernel      *Kernel
	launch      Launch
	index       [3]int
	fixed       [fixedSlots]uint64 // the fixed slots that all its threads agree on
	threads     []thread
	variables   []variable // the kernel's, with dynamic shared arrays placed and sized
	shared      []byte
	races       raceDetector
	allocations []allocation
}

type thread struct {
	index   int
	tid     [3]int
	slots   []uint64
	local   []byte
	next    int          // the position of its next instruction
	stopped *instruction // the exit, barrier or collective that it stands at, or nil
}

// at reports whether t is stopped at an instruction of the given kind.
func (t *thread) at(op opcode) bool { return t.stopped != nil && t.stopped.op == op }

// enter gives t a fresh frame for r.
func (t *thread) enter(r *routine) {
	copy(t.slots[r.firstSlot:], r.initial)
	fillWithPoison(t.local[r.localStart:r.localEnd])
}

// Run runs the blocks of a launch one after another, and stops at the first
// error, which names the line, block and thread. It is safe for concurrent use.
func (k *Kernel) Run(l Launch) error {
	if err := k.check(l); err != nil {
		return fmt.Errorf("ptxsim: kernel %s: %w", k.name, err)
	}
	b := k.newBlock(l)
	for z := range l.Grid[2] {
		for y := range l.Grid[1] {
			for x := range l.Grid[0] {
				if err := b.run([3]int{x, y, z}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (k *Kernel) check(l Launch) error {
	for i := range 3 {
		if l.Grid[i] < 1 || l.Grid[i] > maxGrid[i] || l.Block[i] < 1 || l.Block[i] > maxBlock[i] {
			return fmt.Errorf("grid %v or block %v is out of range", l.Grid, l.Block)
		}
	}
	switch threads := volume(l.Block); {
	case k.Required != [3]int{} && l.Block != k.Required:
		return fmt.Errorf("block %v is not the required %v", l.Block, k.Required)
	case threads > maxBlockThreads || k.MaxThreads != 0 && threads > k.MaxThreads:
		return fmt.Errorf("block %v has too many threads", l.Block)
	case l.Shared < 0 || l.Shared > maxVariableSize:
		return fmt.Errorf("%d bytes of dynamic shared memory are out of range", l.Shared)
	case len(l.Params) < k.paramSize:
		return fmt.Errorf("the parameters have %d bytes and need %d", len(l.Params), k.paramSize)
	}
	return nil
}

func volume(shape [3]int) int { return shape[0] * shape[1] * shape[2] }

func (k *Kernel) newBlock(l Launch) *block {
	b := &block{
		kernel:    k,
		launch:    l,
		threads:   make([]thread, volume(l.Block)),
		variables: slices.Clone(k.variables),
		shared:    make([]byte, k.Shared+l.Shared),
		races:     raceDetector{bytes: make([]history, k.Shared+l.Shared)},
	}
	for i := range b.variables {
		if v := &b.variables[i]; v.size == unsized {
			v.offset, v.size = k.Shared, l.Shared
		}
	}
	b.fixed[slotDynamicShared] = uint64(l.Shared)
	setVector(b.fixed[slotNtid:], l.Block)
	setVector(b.fixed[slotNctaid:], l.Grid)

	var slots []uint64
	var local []byte
	for i := range b.threads {
		// Threads that never wait run one after another, and can share a frame.
		if i == 0 || k.body.waits {
			slots, local = make([]uint64, k.body.endSlot()), make([]byte, k.body.localEnd)
		}
		width, height := l.Block[0], l.Block[1]
		b.threads[i] = thread{index: i, tid: [3]int{i % width, i / width % height, i / width / height}, slots: slots, local: local}
	}
	return b
}

func setVector(slots []uint64, v [3]int) {
	slots[0], slots[1], slots[2] = uint64(v[0]), uint64(v[1]), uint64(v[2])
}

// run runs one block of the grid, from barrier to barrier.
func (b *block) run(index [3]int) error {
	b.index = index
	setVector(b.fixed[slotCtaid:], index)
	fillWithPoison(b.shared)
	for i := range b.threads {
		t := &b.threads[i]
		copy(t.slots, b.fixed[:])
		t.next, t.stopped = unstarted, nil
	}
	for {
		b.races.epoch++
		for warp := range slices.Chunk(b.threads, warpSize) {
			if err := b.runWarp(warp); err != nil {
				return err
			}
		}
		released, err := b.releaseBarrier()
		if !released {
			return err
		}
	}
}

// unstarted is the position of a thread that has no frame yet.
const unstarted = -1

// releaseBarrier lets the live threads go on, and reports whether there were any.
func (b *block) releaseBarrier() (bool, error) {
	var barrier *instruction
	var votes uint64
	for i := range b.threads {
		t := &b.threads[i]
		if t.at(opExit) {
			continue
		}
		if barrier != nil && t.stopped != barrier {
			return false, b.fault(t, t.stopped, fmt.Errorf("other threads wait at the barrier on line %d", barrier.line))
		}
		if barrier, t.stopped = t.stopped, nil; barrier.reduces {
			votes |= t.slots[barrier.a] & 1
		}
	}
	if barrier != nil && barrier.reduces {
		for i := range b.threads {
			b.threads[i].slots[barrier.d] = votes
		}
	}
	return barrier != nil, nil
}

// resume runs t until it exits or has to wait.
func (b *block) resume(t *thread) error {
	code, r, next := b.kernel.code, t.slots, t.next
	if next == unstarted {
		r[slotLane] = uint64(t.index % warpSize)
		setVector(r[slotTid:], t.tid)
		t.enter(b.kernel.body)
		next = b.kernel.body.start
	}
	for {
		in := &code[next]
		next++
		if uint8(r[in.guard.slot]&1) != in.guard.want {
			continue
		}
		if in.op == opEval {
			r[in.d] = in.eval(r[in.a], r[in.b], r[in.c])
			continue
		}
		switch in.op {
		case opBranch:
			next = in.target
		case opEnter:
			t.enter(in.callee)
		case opCall:
			r[in.d], next = uint64(next), in.target
		case opReturn:
			next = int(r[in.a])
		case opLoad, opStore, opAtomic:
			if err := b.transfer(t, in); err != nil {
				return b.fault(t, in, err)
			}
		case opTrap:
			return b.fault(t, in, errors.New("trap"))
		default:
			t.next, t.stopped = next, in
			return nil
		}
	}
}

func (b *block) fault(t *thread, in *instruction, err error) error {
	return fmt.Errorf("ptxsim: kernel %s, line %d, block %v, thread %v: %w", b.kernel.name, in.line, b.index, t.tid, err)
}
