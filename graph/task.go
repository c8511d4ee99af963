package graph

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
)

// protect calls the user's code, and then done with its error: also if it panics,
// or ends its goroutine.
func protect(user func() error, done func(error)) {
	var err error
	returned := false
	defer func() {
		if !returned {
			err = port.Recovered(recover())
		}
		done(err)
	}()
	err = user()
	returned = true
}

// A taskContext is the context of a host task. It lets a wait find out which node
// it is being made from.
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

// taskOf returns the host task whose context ctx is or derives from, if any. It
// runs the user's code, so the lock must not be held.
func (s *scheduler) taskOf(ctx context.Context) ref {
	if c, ok := ctx.Value(s).(*taskContext); ok {
		return c.node
	}
	return ref{}
}

// begin notes that n is about to run.
func (n *node) begin() {
	n.stage = stageStarted
	n.announceStart()
}

// announceStart tells n's event, if it has one. Its executor needs no lock for that.
func (n *node) announceStart() {
	if n.special && n.signal != nil {
		n.signal.started.Store(true)
	}
}

func (s *scheduler) startTask(n *node) {
	n.begin()
	ctx := &taskContext{s.tasks, s, n.ref()}
	s.start(func() {
		start, touched := now(), false
		protect(func() error {
			if err := s.leaseOnHost(n); err != nil {
				return err
			}
			touched = true
			return n.cmd.HostTask(ctx)
		}, func(err error) {
			end := now()
			s.lock()
			defer s.unlock()
			n.err, n.touched, n.start, n.end = err, touched, start, end
			s.finish(n)
		})
	})
}

// startDrain writes out n's streams, on a goroutine of its own since their writers
// may block, and then finishes n.
func (s *scheduler) startDrain(n *node) {
	n.drained = true
	if n.kind == kindDevice && n.device.lost != nil {
		if !n.failed() {
			n.cause = n.device.lost
		}
		s.due.push(n)
		return
	}
	s.printing++
	s.start(func() {
		protect(n.drain, func(err error) {
			s.lock()
			defer s.unlock()
			if s.printing--; !n.failed() {
				n.err = err
			}
			s.finish(n)
		})
	})
}

func (n *node) drain() (err error) {
	for i := range n.cmd.Scratch {
		scratch := &n.cmd.Scratch[i]
		if scratch.Sink == nil {
			continue
		}
		data, readErr := scratch.Data, error(nil)
		if n.kind == kindDevice {
			data, readErr = n.device.readStream(n.leases[i], scratch)
		}
		if readErr != nil {
			return fmt.Errorf("reading its stream: %w", readErr)
		}
		err = errors.Join(err, scratch.Sink.Drain(data[:scratch.Sink.Used(data)]))
	}
	return err
}

// readStream returns the used part of a stream's memory. Most commands print
// little, so it reads the start in the hope that that is all. It needs no lock.
func (d *device) readStream(b *block, scratch *port.Scratch) (data []byte, err error) {
	read := func(end int) error {
		span := []driver.Span{{Lo: len(data), Hi: end}}
		data = append(data, make([]byte, end-len(data))...)
		return d.down.use(func(lane driver.Lane) error { return lane.Read(b.memory, data, span) })
	}
	if err := read(min(scratch.Size, 1024)); err != nil {
		return nil, err
	}
	if used := min(scratch.Sink.Used(data), scratch.Size); used > len(data) {
		err = read(used)
	}
	return data, err
}
