package graph

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/observe"
)

// These tell the log what the scheduler does. They are called only if there is one.

func (s *scheduler) logNode(n *node) {
	entry := observe.Node{ID: n.seq, Name: n.cmd.Label()}
	switch n.kind {
	case kindTransfer, kindFree:
		return
	case kindUser, kindAccessor:
		entry.Name = describe(n)
	default:
		entry.Where = fmt.Sprintf("%s on %s", n.queue.name, n.queue.device.info.Name)
	}
	if r := n.queue.recording; r != nil {
		entry.Recording = r.String()
	} else if n.kind == kindReplay {
		entry.Replays = n.cmd.Replay.Recording.(*recording).String()
	}
	s.log.Node(entry)
}

// logRun adds a timed node's run to the timeline.
func (s *scheduler) logRun(n *node) {
	run := observe.Run{ID: n.seq, Name: n.cmd.Label(), Start: n.start, End: n.end}
	switch n.kind {
	case kindHost:
		if n.worker != shared {
			s.logWork(n, n.worker, n.start, n.end)
		}
		return
	case kindDevice:
		run.Process, run.Track = n.device.label(), fmt.Sprint("lane ", n.lane.index+1)
	case kindTransfer:
		t := n.transfer
		run.Name, run.Process, run.Track = t.String(), t.mover.device.label(), "uploads"
		if t.mover.download {
			run.Track = "downloads"
		}
		for _, span := range t.spans {
			run.Bytes += span.Len()
		}
		s.log.Edge(observe.Edge{From: n.seq, To: t.wanted.seq, Reason: observe.Transfer})
	case kindTask:
		run.Process, run.Track = "host", "host tasks"
	case kindReplay:
		run.Process, run.Track = "host", "replays"
	}
	if n.isCommand() {
		run.Queue = n.owner().queue.String()
	}
	s.log.Run(run)
}

// logWork adds one runner's part of a host kernel to the timeline.
func (s *scheduler) logWork(n *node, worker int, start, end time.Duration) {
	track := "waiters"
	if worker > 0 {
		track = fmt.Sprint("worker ", worker)
	}
	s.log.Run(observe.Run{
		ID: n.seq, Name: n.cmd.Label(), Queue: n.owner().queue.String(),
		Process: "host", Track: track, Start: start, End: end,
	})
}

// logStep adds a step's edges, between the numbers that it and its successors have
// in this replay.
func (s *scheduler) logStep(n *node) {
	for _, succ := range n.step.edges {
		s.log.Edge(observe.Edge{From: n.seq, To: succ.seq, Reason: observe.Recorded})
	}
}

// label tells apart devices of the same name.
func (d *device) label() string {
	return fmt.Sprintf("device %d: %s", slices.Index(d.s.devices, d), d.info.Name)
}
