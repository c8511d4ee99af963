package workload

const (
	pad             = 16 // int64s from one cell to the next, so that cells share no cache line
	spreadCells     = 1024
	readersPerRound = 64
	stencilWidth    = 16 // unless metg is given another
	prime           = 1_000_000_007
)

// A shape is a pattern of dependencies.
type shape uint8

const (
	chain shape = iota
	spread
	readers
	stencil
	roundtrip
)

// A job is a number of tasks on cells. Tasks are computed from their indices, so
// a job of any length takes no memory.
type job struct {
	shape        shape
	tasks, cells int
	width        int   // of a stencil
	spin         int64 // iterations that a stencil task wastes
}

// newJob rounds tasks down to whole rounds or steps.
func newJob(s shape, tasks, width int, spin int64) job {
	unit, cells := 1, 1
	switch s {
	case spread:
		cells = spreadCells
	case readers:
		unit, cells = readersPerRound+1, readersPerRound+1
	case stencil:
		unit, cells = width, 2*width
	}
	return job{shape: s, tasks: max(tasks/unit, 1) * unit, cells: cells, width: width, spin: spin}
}

// An op is what a task does.
type op uint8

const (
	opInc op = iota // out += 1
	opAdd           // out += cell 0
	opMix           // out = mix of the three cells around mid
)

// A task is an op and the cells that it works on.
type task struct {
	op               op
	out              int
	left, mid, right int
}

func (j *job) task(i int) task {
	switch j.shape {
	case spread:
		return task{op: opInc, out: i % spreadCells}
	case readers:
		if out := i % (readersPerRound + 1); out != 0 {
			return task{op: opAdd, out: out}
		}
	case stencil:
		x, from := i%j.width, i/j.width%2*j.width
		return task{op: opMix, out: j.width - from + x, left: from + max(x-1, 0), mid: from + x, right: from + min(x+1, j.width-1)}
	}
	return task{op: opInc}
}

// initial returns the cells before any task. Cell c is at c*pad.
func (j *job) initial() []int64 {
	cells := make([]int64, j.cells*pad)
	for c := range j.cells {
		cells[c*pad] = int64(c + 1)
	}
	return cells
}

// final returns the cells after a sequential run.
func (j *job) final() []int64 {
	cells := j.initial()
	for i := range j.tasks {
		switch t := j.task(i); t.op {
		case opInc:
			cells[t.out*pad]++
		case opAdd:
			cells[t.out*pad] += cells[0]
		case opMix:
			cells[t.out*pad] = mix(cells[t.left*pad], cells[t.mid*pad], cells[t.right*pad], 0)
		}
	}
	return cells
}

// mix spins in one chain of dependent operations, which takes the same time under
// any compiler. Comparing x keeps the loop without, in practice, changing the sum.
func mix(a, b, c, spin int64) int64 {
	x := uint64(a) + 2
	for range spin {
		x = (x ^ x>>29) * 0x9e3779b97f4a7c15
	}
	if x == 1 {
		a++
	}
	return (a + b + c) % prime
}
