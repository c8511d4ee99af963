package fold

import (
	"math/bits"
	"sync"

	"github.com/sluice/sluice/internal/operator"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

const (
	// longRun is the most rounds in a block, which bounds the rounding error. Rounds that lie far
	// apart are each a stream for the processor to fetch ahead, and it follows only so many.
	longRun, shortRun = 128, 16
	farApart          = 512 // elements
	// Totals are few, so a pass over them takes as long as one item does.
	laterRun = 32

	// A row is dealt out to enough lanes to fill a gang of vectors, or two warps. A short row gets
	// fewer, down to one vector's worth, or its totals would take as much memory as it does.
	manyLanes, fewLanes = 64, 8
	// shortRow is the most elements that one item takes by itself, and the fewest that a lane should have.
	shortRow = 32
)

// A Reducer is the kernels for one operator on one type of element. It is safe for concurrent use.
type Reducer struct {
	Op           *operator.Operator
	first, later *folder // for the input, and for totals
	plain        *folder // for totals that are values of the operator

	mu       sync.Mutex
	segments map[*Map]*kernel.Def[segmentArgs] // by the type of the offsets
}

// New returns a reducer. Later may be nil, unless the totals of first are in a form of their own
// until they cover all the elements for a result.
func New(op *operator.Operator, first, later *Rule) *Reducer {
	r := &Reducer{Op: op, first: newFolder(first, op), plain: newFolder(InOrder(Same(op.Layout), op), op)}
	if r.later = r.plain; later != nil {
		r.later = newFolder(later, op)
	}
	r.segments = map[*Map]*kernel.Def[segmentArgs]{}
	return r
}

// Portable reports whether the reducer can run on devices that do not run Go.
func (r *Reducer) Portable() bool { return r.first.rule.IR != nil }

// All is the axis that stands for all three.
const All = 3

// A shape is an input as the passes see it: planes of rows of n groups, which are reduced. A group
// is the neighbouring elements that belong to different results.
type shape struct {
	inner, n, rows, planes     int
	step, rowPitch, planePitch int
}

func shapeOf(x *pass.Input, axis int) shape {
	size, pitch := x.Size, x.Pitch
	switch axis {
	case 1:
		return shape{size[0], size[1], size[2], 1, pitch[1], pitch[2], 0}
	case 2:
		return shape{size[0], size[2], size[1], 1, pitch[2], pitch[1], 0}
	}
	if pitch[2] == size[1]*pitch[1] {
		return shape{1, size[0], size[1] * size[2], 1, 1, pitch[1], 0}
	}
	return shape{1, size[0], size[1], size[2], 1, pitch[1], pitch[2]}
}

// deal returns how many groups of a row make a round.
func (s *shape) deal() int {
	if s.step != s.inner || s.n <= shortRow {
		return 1
	}
	lanes := min(max(s.n*s.inner/shortRow, fewLanes), manyLanes)
	return min(1<<bits.Len(uint((lanes-1)/s.inner)), s.n/4)
}

// plan returns the pass for a shape, with runs of some length at most, and the groups that it leaves in each row.
func (s *shape) plan(run int) (a passArgs, left int) {
	k := s.deal()
	a = passArgs{
		lanes: k * s.inner, rows: s.rows, step: k * s.step, rowPitch: s.rowPitch, planePitch: s.planePitch,
		rounds: s.n / k, run: run, tail: s.n % k * s.inner, spread: min(s.inner, maxSpread), indexStep: k,
	}
	if a.step >= farApart {
		a.run = shortRun
	}
	a.blocks = max(pass.CeilDiv(a.rounds, a.run), 1)
	return a, k * a.blocks
}

// Along adds the passes that reduce an input along an axis. The result must have the right length.
// Unless it is kept, or there are elements for it, the operator must have an identity.
func (r *Reducer) Along(h *queue.Handler, x pass.Input, axis int, result port.Ref, keep bool) {
	if axis == All {
		x = x.Flat()
	}
	if x.Len() == 0 && axis == All {
		x = pass.Row(x.Ref, 0)
	}
	s, f := shapeOf(&x, axis), r.first
	total, rowIndex := s.n, 0
	if axis == All {
		total, rowIndex = x.Len(), s.n
	}
	if s.inner == 0 || s.n == 0 && keep { // there is nothing to do, but the command keeps its place
		s = shape{inner: 1, planes: 1}
	}
	for from, run := x.Ref, longRun; ; f, rowIndex, run = r.later, 0, laterRun {
		a, left := s.plan(run)
		a.x, a.total, a.rowIndex = pass.Reader[byte](from), total, rowIndex
		next := shape{s.inner, left, s.rows * s.planes, 1, s.inner, left * s.inner, 0}
		if axis == All {
			next.n, next.rows = left*next.rows, 1
		}
		if next.n <= 1 || next.rows == 0 {
			a.out, a.keep = pass.Writer[byte](result), keep
			f.add(h, &a, s.planes)
			return
		}
		from = pass.Scratch[byte](h, next.rows*next.n*next.inner*r.Op.Size)
		a.out = pass.Writer[byte](from)
		f.add(h, &a, s.planes)
		s = next
	}
}
