package graph

import (
	"slices"
	"time"

	"github.com/sluice/sluice/internal/hint"
	"github.com/sluice/sluice/internal/port"
)

// A script is a recording of plain host commands as a list, in the order that they
// were recorded, which respects their dependencies. While they are too cheap to gain
// from a second core, a replay is one node that runs down the list.
type script struct {
	lines []line
	costs []scriptCost  // one for each of its kernels
	moves time.Duration // what its copies and fills should take
	at    int           // the line being run; only its runner may touch this
}

// A line is one pass of a kernel, or one copy or fill.
type line struct {
	body  port.Body // nil for a copy or fill
	units int
	node  *node
}

type scriptCost struct {
	cost  *port.Cost
	units int
}

// newScript returns nil if a step needs more than a worker, or needs scratch.
func newScript(steps []*node) *script {
	sc, index := new(script), map[*port.Cost]int{}
	for _, n := range steps {
		c := n.cmd
		switch {
		case n.kind == kindEmpty && c.Plain() && !n.timed:
		case !n.plain || len(c.Scratch) > 0:
			return nil
		case c.Op != port.OpKernel:
			sc.lines, sc.moves = append(sc.lines, line{node: n}), sc.moves+n.weigh()
		}
		for _, pass := range c.Passes {
			if pass.Units == 0 {
				continue
			}
			if _, ok := index[pass.Cost]; !ok {
				index[pass.Cost], sc.costs = len(sc.costs), append(sc.costs, scriptCost{cost: pass.Cost})
			}
			sc.costs[index[pass.Cost]].units += pass.Units
			sc.lines = append(sc.lines, line{pass.Body, pass.Units, n})
		}
	}
	return sc
}

func (sc *script) weigh() time.Duration {
	nanoseconds := float64(sc.moves)
	for _, c := range sc.costs {
		cost := c.cost.Load()
		if cost == 0 {
			return unknown
		}
		nanoseconds += float64(cost) * float64(c.units) * 1e-3
	}
	return time.Duration(min(nanoseconds+1, float64(unknown)))
}

// learn shares a run's time among the kernels, as their estimates would.
func (sc *script) learn(took time.Duration) {
	ratio := float64(took) / float64(sc.weigh())
	for _, c := range sc.costs {
		if cost := c.cost.Load(); cost != 0 {
			revise(c.cost, float64(cost)*1e-3*ratio, 1)
		}
	}
}

func (sc *script) run() error {
	for i := range sc.lines {
		if ahead := i + 16; ahead < len(sc.lines) { // a long recording is larger than a cache
			n := sc.lines[ahead].node
			hint.Prefetch(&n.handler)
			hint.Prefetch(&n.accesses[0].Data)
		}
		l := &sc.lines[i]
		if sc.at = i; l.body != nil {
			l.body.Run(0, l.units)
		} else if err := runWhole(l.node.cmd); err != nil {
			return err
		}
	}
	return nil
}

// scripted reports whether a replay can and should run as a script.
func (s *scheduler) scripted(n *node, r *recording) bool {
	sc := r.script
	return sc != nil && len(n.cmd.Replay.Replaces) == 0 && !n.timed &&
		sc.weigh() <= time.Duration(len(sc.lines))*s.pool.cheap && (s.irregular == 0 || !s.touchesIrregular(n))
}

// endScript finishes a replay that has run as a script. If a line failed, the steps
// take over from there, so that those that do not depend on it still run.
func (s *scheduler) endScript(n *node) {
	r := n.cmd.Replay.Recording.(*recording)
	if n.err == nil {
		if s.irregular > 0 { // a device may have begun to use another part of a store
			s.wrote(n, s.host)
		}
		s.finish(n)
		return
	}
	failed := r.script.lines[r.script.at].node
	failed.more().err, failed.touched, n.err = n.err, true, nil
	r.active, r.left = n, len(r.steps)
	ran := r.steps[:slices.Index(r.steps, failed)+1]
	for _, step := range ran {
		step.stage = stageStarted
	}
	for _, root := range r.roots {
		s.unblock(root)
	}
	for _, step := range ran {
		s.finish(step)
	}
}
