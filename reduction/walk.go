package reduction

import (
	"reflect"
	"sync"

	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/queue"
)

// reducers describes a kernel's R, and runs blocks with it on the host.
type reducers[R any] struct {
	slots  []slot
	idle   sync.Pool // of *walker[R]
	tilers sync.Pool // of *tiler
}

// A walker is an R that one goroutine is using.
type walker[R any] struct {
	all  R
	each []reducer
}

func newWalker[R any]() *walker[R] {
	w := new(walker[R])
	w.each = reducersIn(&w.all)
	return w
}

func newReducers[R any]() (*reducers[R], error) {
	rs := &reducers[R]{idle: sync.Pool{New: func() any { return newWalker[R]() }}}
	each := newWalker[R]().each
	if len(each) == 0 || len(each) > maxReducers {
		return nil, port.Invalidf("%v is not a Var, an Array, or a struct of 1 to %d of them", reflect.TypeFor[R](), maxReducers)
	}
	for _, r := range each {
		s, err := r.describe()
		if err != nil {
			return nil, err
		}
		rs.slots = append(rs.slots, s)
	}
	return rs, nil
}

// prepare checks a launch and plans it.
func (rs *reducers[R]) prepare(l *launch, c *port.Command, r queue.Range, targets []Target) error {
	if len(targets) != len(rs.slots) {
		return port.Invalidf("the kernel has %d reducers, but %d targets", len(rs.slots), len(targets))
	}
	named, own := 0, 0
	for i := range targets {
		t := &targets[i]
		if err := rs.slots[i].accept(c, t); err != nil {
			return err
		}
		named, own = max(named, t.named), own+t.own // targets may share one list of options
	}
	if own < named {
		return errStrayOption
	}
	if l.kernel != nil && l.kernel.Grouped() && !c.Target.Info.RunsGo {
		var err error
		if r, err = itemsOf(l.kernel, r); err != nil {
			return err
		}
	}
	return l.arrange(c.Target.Info, (*port.Range)(&r), rs.slots, targets)
}

func (s *slot) accept(c *port.Command, t *Target) error {
	switch {
	case !t.out.In(c):
		return port.Invalidf("a target is unset, or was made in another command group")
	case t.elem != s.elem:
		return port.Invalidf("a reducer of %v cannot have a target of %v", s.elem, t.elem)
	case !t.keep && s.op.Identity == nil:
		return noIdentity(s.elem)
	case !s.array:
		return checkSingle(t.len)
	}
	return nil
}

// walk runs some blocks of a plan. If body panics, its walker is not used again.
func (rs *reducers[R]) walk(p *plan, partials []byte, blocks queue.Chunk, body func(*R, queue.Chunk)) {
	w := rs.idle.Get().(*walker[R])
	space := port.NewRange(3, p.size[0], p.size[1], p.size[2])
	for block := blocks.Lo; block < blocks.Hi; block++ {
		for i, r := range w.each {
			r.begin(rs.slots[i].op, p.cellsOf(i, &rs.slots[i], partials, block))
		}
		for lo, hi := p.block(block); lo < hi; {
			var c queue.Chunk
			c.Lo, c.Hi, c.Y, c.Z = space.Row(lo, hi)
			body(&w.all, c)
			lo += c.Hi - c.Lo
		}
		for _, r := range w.each {
			r.end()
		}
	}
	rs.idle.Put(w)
}
