package graph

import (
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/driver/host"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/port"
)

// scratch is the memory that a node owns from its start to its completion. On a device, its
// job has the blocks.
type scratch struct {
	blocks  []*mem.Block // on the host, by index; nil for no bytes
	streams []stream     // that have yet to be written out
}

// A stream is a block that a kernel prints to.
type stream struct {
	index, size int
	sink        port.Sink
}

func (n *node) prints() bool { return n.scratch != nil && len(n.scratch.streams) > 0 }

// noteStreams remembers those of a node's command, which may be gone when they are written.
func (n *node) noteStreams() {
	for i := range n.cmd.Scratch {
		if n.scratch == nil {
			n.scratch = new(scratch)
		}
		if wanted := &n.cmd.Scratch[i]; wanted.Sink != nil {
			n.scratch.streams = append(n.scratch.streams, stream{i, wanted.Size, wanted.Sink})
		}
	}
}

// leaseOnHost gives a command that runs on the host its scratch.
func (n *node) leaseOnHost() (err error) {
	n.noteStreams()
	for i := range n.cmd.Scratch {
		wanted := &n.cmd.Scratch[i]
		var b *mem.Block
		if wanted.Size > 0 {
			if b, err = n.s.hostMemory.Get(wanted.Size); err != nil {
				return err
			}
			n.s.scratch.Add(b.Size)
			wanted.Data = host.Bytes(b.Memory)[:wanted.Size]
		}
		if wanted.Sink != nil {
			copy(wanted.Data, wanted.Head[:])
		}
		n.scratch.blocks = append(n.scratch.blocks, b)
	}
	return nil
}

// writeStreams writes out a node's streams, on a goroutine of its own since their writers may
// block, and then finishes the node.
func (c *cascade) writeStreams(n *node) {
	printing := &c.s.userCode.printing
	printing.Inc()
	n.printing.Store(true)
	c.spawn(n, func() (err error) {
		defer printing.Dec()
		defer n.printing.Store(false)
		defer n.scratch.forgetStreams()
		for _, s := range n.scratch.streams {
			data, readErr := n.readStream(s)
			if readErr != nil || data == nil {
				return readErr
			}
			err = errors.Join(err, s.sink.Drain(data[:s.sink.Used(data)]))
		}
		return err
	})
}

// readStream returns a stream's memory, or nil if it has gone with its device.
func (n *node) readStream(s stream) ([]byte, error) {
	if n.kind != kindDevice {
		return host.Bytes(n.scratch.blocks[s.index].Memory)[:s.size], nil
	}
	d := n.queue.device
	if lost := d.Lost(); lost != nil {
		n.stop(lost)
		return nil, nil
	}
	data, err := d.ReadStream(n.flight.Leases[s.index], s.size, s.sink)
	if err != nil {
		return nil, fmt.Errorf("reading its stream: %w", err)
	}
	return data, nil
}

func (s *scratch) forgetStreams() {
	clear(s.streams)
	s.streams = s.streams[:0]
}

// releaseScratch gives back the memory and the native objects that a node was using.
func (n *node) releaseScratch() {
	if n.kind == kindDevice && n.flight != nil {
		n.flight.land()
	}
	if n.scratch == nil {
		return
	}
	for _, b := range n.scratch.blocks {
		if b != nil {
			n.s.scratch.Add(-b.Size)
			n.s.hostMemory.Return(b)
		}
	}
	clear(n.scratch.blocks)
	n.scratch.blocks = n.scratch.blocks[:0]
	n.scratch.forgetStreams()
}
