package graph

import (
	"context"
	"sync"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/internal/goroutine"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/port"
)

// runTask gives a host task a goroutine of its own, since it may block.
func (c *cascade) runTask(n *node) {
	n.begin()
	c.spawn(n, func() error {
		if err := n.leaseOnHost(); err != nil {
			return err
		}
		n.touched = true
		n.wrote(mem.Host)
		ctx, done := n.taskContext()
		defer done()
		defer n.trace.stop()
		return n.cmd.HostTask(ctx)
	})
}

// spawn calls the user's code for a node on a new goroutine, and then finishes the node.
func (c *cascade) spawn(n *node, user func() error) {
	s := c.s
	c.woke = true
	s.userCode.running.Inc()
	s.userCode.goroutines.Add(1)
	go func() {
		defer s.userCode.goroutines.Done()
		s.userCode.enter(n)
		port.Protect(user, func(err error) {
			s.userCode.leave()
			n.fail(err)
			n.ran = true
			s.advance(n)
			s.userCode.running.Dec()
		})
	}()
}

// userCode keeps track of the goroutines that are in code of the user's that may block: host
// tasks, native tasks and the writers of streams.
type userCode struct {
	running    atomic.Int32
	printing   atomic.Int32 // those that are writing streams
	goroutines sync.WaitGroup

	mu    sync.Mutex // guards nodes
	nodes map[goroutine.ID]*node
}

func (u *userCode) enter(n *node) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.nodes == nil {
		u.nodes = map[goroutine.ID]*node{}
	}
	u.nodes[goroutine.Current()] = n
}

func (u *userCode) leave() {
	u.mu.Lock()
	defer u.mu.Unlock()
	delete(u.nodes, goroutine.Current())
}

// current returns the node that the calling goroutine is running, or nil.
func (u *userCode) current() *node {
	if u.running.Load() == 0 {
		return nil
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.nodes[goroutine.Current()]
}

// A taskContext is the context of a host task. It lets a wait find out which node it is for.
type taskContext struct {
	context.Context
	s    *scheduler
	node ref
}

func (c *taskContext) Value(key any) any {
	if key == any(c.s) {
		return c
	}
	return c.Context.Value(key)
}

// caller returns the command that a wait with some context would hold up, or a zero ref. That
// is the host task that the context is from. If the context can never end, it is also whatever
// command the calling goroutine is running.
func (s *scheduler) caller(ctx context.Context) ref {
	if c, ok := ctx.Value(s).(*taskContext); ok && !c.node.Done() {
		return c.node
	}
	if ctx.Done() != nil {
		return ref{}
	}
	n := s.userCode.current()
	if w := s.pool.Self(); w != nil {
		n = s.on(w).running
	}
	if n == nil {
		return ref{}
	}
	return n.Ref()
}
