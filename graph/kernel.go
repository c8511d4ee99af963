package graph

import (
	"github.com/sluice/sluice/internal/driver/host"
	"github.com/sluice/sluice/internal/exec"
	"github.com/sluice/sluice/internal/hint"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/port"
)

// A kernelRun is a node as the workers see it: a kernel, a copy or a fill on the host.
type kernelRun node

// Run implements exec.Runner.
func (k *kernelRun) Run(w *exec.Worker) {
	n := (*node)(k)
	n.claim()
	n.body.Fetch()
	c := n.s.on(w)
	c.start(n)
	c.end()
}

// runKernel is called on a worker.
func (c *cascade) runKernel(n *node) {
	n.begin()
	if n.step != nil && n.step.batch != nil {
		n.fail(n.cmd.Bind())
	}
	n.fail(n.leaseOnHost())
	if n.touched = !n.failed(); n.touched {
		n.wrote(mem.Host)
	}
	c.runPass(n)
}

// runPass shares out a kernel's first pass from n.pass on that has any units, or else finishes
// it. A copy or a fill is one pass of one unit.
func (c *cascade) runPass(n *node) {
	if (n.cmd.Op == port.OpCopy || n.cmd.Op == port.OpFill) && n.pass == 0 && !n.failed() {
		c.worker.Split((*kernelRun)(n), 1, 1)
		return
	}
	for passes := n.cmd.Passes; int(n.pass) < len(passes) && !n.failed(); n.pass++ {
		if pass := &passes[n.pass]; pass.Units > 0 {
			c.worker.Split((*kernelRun)(n), pass.Units, int(pass.Grain))
			return
		}
	}
	n.trace.stop()
	c.finish(n)
}

// Work implements exec.Job.
func (k *kernelRun) Work(w *exec.Worker, share *exec.Share) {
	n := (*node)(k)
	if share.Shared() {
		hint.Of(n).Fetch()
		hint.Of(n.cmd).Fetch()
		n.body.Fetch()
	}
	c, start := n.s.on(w), n.trace.now()
	c.running = n
	port.Protect(func() error { return n.runChunks(share) }, func(err error) {
		if n.fail(err); n.failed() {
			share.Cancel()
		}
		c.running = nil
		n.logWork(w.ID, start)
	})
}

// Done implements exec.Job.
func (k *kernelRun) Done(w *exec.Worker) {
	c := k.s.on(w)
	k.pass++
	c.runPass((*node)(k))
	c.end()
}

func (n *node) runChunks(share *exec.Share) error {
	for lo, hi, ok := share.Next(); ok; lo, hi, ok = share.Next() {
		if aborted := n.s.aborted.Load(); aborted != nil {
			n.stop(aborted)
			break
		}
		if err := n.runChunk(lo, hi); err != nil {
			return err
		}
	}
	return nil
}

// hostLane does the host's copies and fills.
var hostLane host.Lane

func (n *node) runChunk(lo, hi int) error {
	cmd := n.cmd
	if cmd.Op == port.OpKernel {
		return cmd.Passes[n.pass].Body.Run(lo, hi)
	}
	dst, err := cmd.Accesses[cmd.Dst].Store.Memory().Host()
	if err != nil {
		return err
	}
	if cmd.Op == port.OpFill {
		for run := range cmd.Accesses[cmd.Dst].Buffer.Runs(cmd.Accesses[cmd.Dst].Span.Lo) {
			if err := hostLane.Fill(dst, run, cmd.Pattern); err != nil {
				return err
			}
		}
		return nil
	}
	src, err := cmd.Accesses[cmd.Src].Store.Memory().Host()
	if err != nil {
		return err
	}
	return cmd.CopyOn(&hostLane,
		port.Place{Memory: dst, Offset: cmd.Accesses[cmd.Dst].Span.Lo}, port.Place{Memory: src, Offset: cmd.Accesses[cmd.Src].Span.Lo})
}
