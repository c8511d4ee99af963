package graph

import "go.uber.org/atomic"

// Stats is a snapshot of a graph. Fields may be added.
//
// What a command owned is given back before its completion can be seen. Closed
// buffers and native objects may follow a moment later.
type Stats struct {
	// Submitted counts the commands accepted so far.
	Submitted int64
	// Nodes counts the commands that the graph still tracks: by default, those
	// not yet enqueued to their devices.
	Nodes, PeakNodes int
	// InFlight counts the commands that are not complete.
	InFlight, PeakInFlight int
	// ScratchBytes is the memory that commands hold as scratch and for streams.
	ScratchBytes, PeakScratchBytes int64
	// PooledBytes is freed memory that is kept for reuse.
	PooledBytes int64

	// Buffers counts the buffers whose memory has not been freed.
	Buffers int
	// Handles counts the queues, events and host accessors not yet freed.
	Handles int
	// NativeObjects counts the objects of drivers not yet released, and
	// NativeAllocations all the allocations that drivers were ever asked for.
	NativeObjects     int
	NativeAllocations int64

	// BytesUploaded and BytesDownloaded count data moved to and from devices.
	BytesUploaded, BytesDownloaded int64

	_ struct{}
}

// Live returns the number of things that are alive: nodes, commands in flight,
// buffers, handles, native objects, and one for any scratch. It is zero after a
// graph has been closed.
func (s Stats) Live() int {
	return s.Nodes + s.InFlight + s.Buffers + s.Handles + s.NativeObjects + int(min(s.ScratchBytes, 1))
}

// statistics takes the lock.
func (s *scheduler) statistics() Stats {
	s.lock()
	defer s.unlock()
	stats := s.stats
	stats.Buffers, stats.Handles, stats.NativeObjects = len(s.stores), s.handles.Live(), s.native.Live()
	stats.ScratchBytes, stats.PeakScratchBytes = s.scratch.now.Load(), s.scratch.peak.Load()
	for _, d := range s.devices {
		stats.PooledBytes += d.pool.size()
		stats.NativeAllocations += d.allocations.Load()
	}
	return stats
}

// A gauge is a quantity and its peak, safe for concurrent use.
type gauge struct{ now, peak atomic.Int64 }

func (g *gauge) add(n int64) {
	now := g.now.Add(n)
	for peak := g.peak.Load(); now > peak && !g.peak.CompareAndSwap(peak, now); {
		peak = g.peak.Load()
	}
}
