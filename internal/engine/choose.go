package engine

import (
	"slices"

	"github.com/sluice/sluice/internal/port"
)

// These bound the lanes for commands on a device, of each sort: timed or not. A queue that has
// a lane gets another only while the device has few in use.
const maxLanes, fewLanes, lanesPerQueue = 32, 8, 4

// chooseLocked returns the lane for a job, or nil for a new one, and notes in p.after which
// others it must wait for. A wait between lanes doubles the cost of a launch, so a command
// joins its dependencies of the same queue, on the lowest of their lanes so that a graph that is all
// connected ends up on one.
func (p *pump) chooseLocked(j *Job) (best *lane) {
	p.after = p.after[:0]
	for _, t := range j.After {
		if t.passedLocked() {
			continue
		}
		if !slices.Contains(p.after, t.lane) {
			p.after = append(p.after, t.lane)
		}
		if t.queue == j.Queue && t.lane.timed == j.Timed && (best == nil || t.lane.index < best.index) {
			best = t.lane
		}
	}
	if best == nil {
		best = p.freshLocked(j)
	}
	p.after = slices.DeleteFunc(p.after, func(l *lane) bool { return l == best })
	return best
}

// freshLocked is chooseLocked for a job that has no dependency to join. It takes an idle lane, unless
// it may as well stay on its queue's last. Queues share a lane only when there can be no more.
func (p *pump) freshLocked(j *Job) *lane {
	q, last := j.Queue, j.Queue.last
	if last != nil && (last.owner != q || last.timed != j.Timed) {
		last = nil
	}
	if last != nil && (IsSmall(j.Command) || p.open.above(q) || p.queues > 1 && p.fills(j.Command)) {
		return last
	}
	var idle, lightest *lane
	count, busy, own := 0, 0, 0
	for _, l := range slices.Backward(p.lanes) {
		if l.timed != j.Timed {
			continue
		}
		if count++; len(l.flight) == 0 {
			idle = l
			continue
		}
		if busy++; l.owner == q {
			own++
		}
		if lightest == nil || len(l.flight) < len(lightest.flight) {
			lightest = l
		}
	}
	switch {
	case last != nil && (own >= lanesPerQueue || busy >= fewLanes):
		return last
	case idle != nil || count < maxLanes:
		return idle
	}
	return lightest
}

// IsSmall reports whether a command has too few items for the device to gain more from
// overlapping it than the driver loses by changing lanes.
func IsSmall(c *port.Command) bool {
	const fewest = 256
	return len(c.Launches) > 0 && itemsOf(c) < fewest
}

// fills reports whether a command can keep the device busy by itself. On further lanes, such
// commands would only be more for another queue's to wait behind.
func (p *pump) fills(c *port.Command) bool { return itemsOf(c) >= 2*p.Info.Units*p.Info.MaxGroup }

func itemsOf(c *port.Command) (items int) {
	for i := range c.Launches {
		global := c.Launches[i].Global
		items += global[0] * global[1] * global[2]
	}
	return items
}
