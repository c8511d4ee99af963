package graph

import (
	"math/bits"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/observe"
)

// Two rules hold from here on. A node is complete only when all that it depends on is complete,
// even if it failed or was skipped. And what is known of its stores (the valid copies, the
// failure marks) is looked up and changed only when its turn has come.

// start takes a node whose dependencies are met. It is called again after each wait for data.
func (c *cascade) start(n *node) {
	if n.kind == kindChore {
		if n.chore == nil || n.chore.run(c, n) {
			c.complete(n)
		}
		return
	}
	if b := n.carrier(); b != nil {
		c.carry(n, b)
		return
	}
	if !c.prepare(n) {
		return
	}
	switch n.kind {
	case kindKernel:
		c.runKernel(n)
	case kindTask:
		c.runTask(n)
	case kindDevice:
		c.sendToDevice(n)
	case kindReplay:
		c.runReplay(n)
	}
}

// prepare reports whether a command can run now. If not, it is either finished or waiting again.
func (c *cascade) prepare(n *node) bool {
	if !n.failed() && n.obstacle() != nil {
		// A command that is still with the device may yet overwrite a mark.
		if !n.await(n.followed()) {
			return false
		}
		if cause := n.obstacle(); cause != nil {
			n.skip(cause)
		}
	}
	empty := n.cmd.Empty()
	if !empty && n.kind != kindReplay && (!c.claim(n) || !c.fetch(n)) {
		return false
	}
	// On a device, a command with nothing to run still takes its place in a lane.
	if n.failed() || empty && n.kind != kindDevice {
		c.finish(n)
		return false
	}
	return true
}

// obstacle returns the failure that keeps a command from starting, if there is one.
func (n *node) obstacle() *fault.Fault {
	if cause := n.interruption(); cause != nil {
		return cause
	}
	return n.spoiler()
}

// spoiler returns the failure of an event that a command names, or of data that it needs.
func (n *node) spoiler() *fault.Fault {
	if n.leads() {
		return n.step.batch.spoiler()
	}
	for _, after := range n.events() {
		if f := after.(source).fault(); f != nil {
			return f
		}
	}
	if n.kind == kindReplay { // its steps will look for themselves
		return nil
	}
	return n.spoiledData()
}

func (n *node) spoiledData() *fault.Fault {
	for _, u := range n.uses {
		if !u.mode.Keeps() || !u.store.marks.Any() {
			continue
		}
		if f := u.store.marks.Find(&u.buffer.Shape, &n.s.ledger, n.owner().epoch); f != nil {
			return f
		}
	}
	return nil
}

// fetch reports whether a node has the data that it needs, or has failed. If not, the node is
// waiting for transfers. Data on another device takes two rounds, by way of the host.
//
// A transfer has no dependencies of its own. Whoever last wrote its source is complete, or
// the node would not be ready; and whoever next writes waits for the node.
func (c *cascade) fetch(n *node) (done bool) {
	place := mem.Host
	if n.kind == kindDevice {
		place = n.queue.device.Place
	}
	for !n.failed() {
		transfers := 0
		for _, u := range n.uses {
			if place == mem.Host && u.store.memory.OnlyOnHost() {
				continue
			}
			// Members of a batch may be skipped after its leader has begun, and then what they were to overwrite must be there.
			contents := u.mode.Keeps() || place == mem.Host && n.leads()
			for sources := u.store.memory.Use(&u.buffer.Shape, place, contents); sources != 0; sources &= sources - 1 {
				c.transfer(n, u, 1<<bits.TrailingZeros64(uint64(sources)))
				transfers++
			}
		}
		if transfers == 0 {
			break
		}
		if n.Expect(transfers); !n.Arm() {
			return false
		}
	}
	return true
}

// transfer starts to bring a node the parts of a use that are in one place. If that fails, so
// does the node; any others that need the same data will try for themselves.
func (c *cascade) transfer(n *node, u use, from mem.Places) {
	s, d := c.s, n.queue.device
	if from != mem.Host {
		d = s.devices.at(from)
	}
	t := &engine.Transfer{Buffer: &u.store.memory, Box: &u.buffer.Shape, Download: from != mem.Host}
	if n.kind != kindChore {
		q := n.owner().queue
		t.Queue, t.Cancel = &q.lanes, q.ended
	}
	t.Done = func(t *engine.Transfer) (woke bool) {
		n.logReason(s.noteTransfer(t, d), observe.Transfer)
		if n.fail(t.Err); isClosed(t.Cancel) {
			n.skip(n.interruption())
		}
		return n.Signal() && s.advance(n)
	}
	c.noteWake(d.Move(t))
}
