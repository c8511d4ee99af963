package graph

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
	// DeviceBytes is the memory that is allocated on devices other than the host, pooled
	// memory included. PeakDeviceBytes adds up each device's own peak.
	DeviceBytes, PeakDeviceBytes int64
	// Evictions counts the ranges of buffers that devices have given up to make room.
	Evictions int64

	_ struct{}
}

// Live returns the number of things that are alive: nodes, commands in flight,
// buffers, handles, native objects, and one for any scratch. It is zero after a
// graph has been closed.
func (s Stats) Live() int {
	return s.Nodes + s.InFlight + s.Buffers + s.Handles + s.NativeObjects + int(min(s.ScratchBytes, 1))
}

func (s *scheduler) statistics() Stats {
	counts := s.window.Counts()
	stats := Stats{
		Submitted: counts.Submitted,
		Nodes:     int(counts.Nodes), PeakNodes: int(counts.PeakNodes),
		InFlight: int(counts.InFlight), PeakInFlight: int(counts.PeakInFlight),
		Handles: s.handles.Live(), NativeObjects: s.native.Live(),
		BytesUploaded: s.uploaded.Load(), BytesDownloaded: s.downloaded.Load(),
	}
	stats.ScratchBytes, stats.PeakScratchBytes = s.scratch.Load()
	host := s.hostMemory.Stats()
	stats.PooledBytes, stats.NativeAllocations = host.Pooled, host.Allocations
	for _, d := range s.devices.all() {
		m := d.MemoryStats()
		stats.PooledBytes += m.Pooled
		stats.NativeAllocations += m.Allocations
		stats.DeviceBytes += m.Held
		stats.PeakDeviceBytes += m.PeakHeld
		stats.Evictions += m.Evictions
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	stats.Buffers = len(s.stores)
	return stats
}
