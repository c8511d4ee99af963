package graph

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/deps"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/observe"
	"github.com/sluice/sluice/internal/plan"
)

// A trace is what is noted of a node for the log, for its event's times, and for debugging.
// Most nodes have none, so its methods do nothing for a nil trace.
type trace struct {
	id     uint64 // in the log, or zero
	site   string
	buffer string // whose conflicts are being looked for

	hasTimes           bool
	submit, start, end time.Duration
}

func (s *scheduler) newTrace(profiling bool) *trace {
	if s.log == nil && !s.config.debug && !profiling {
		return nil
	}
	t := &trace{site: s.callSite(), hasTimes: profiling || s.log.Timed()}
	if t.submit = t.now(); s.log != nil {
		t.id = s.ids.Inc()
	}
	return t
}

func (t *trace) timed() bool { return t != nil && t.hasTimes }

func (t *trace) number() uint64 {
	if t == nil {
		return 0
	}
	return t.id
}

func (t *trace) callSite() string {
	if t == nil {
		return ""
	}
	return t.site
}

func (t *trace) about(st *store) {
	if t != nil {
		t.buffer = st.memory.Name
	}
}

func (t *trace) now() time.Duration {
	if !t.timed() {
		return 0
	}
	return observe.Now()
}

func (t *trace) begin() {
	if t.timed() {
		t.start = observe.Now()
	}
}

func (t *trace) stop() {
	if t.timed() {
		t.end = observe.Now()
	}
}

func (n *node) logNode() {
	if n.s.log == nil {
		return
	}
	entry := observe.Node{ID: n.trace.id, Name: n.name}
	switch {
	case n.kind != kindChore:
		entry.Where = fmt.Sprintf("%s on %s", n.queue.name, n.queue.target.Info.Name)
	case n.chore != nil:
		entry.Name, _ = n.chore.describe()
	default:
		entry.Name = "join"
	}
	if r := n.queue.recording; r != nil {
		entry.Recording = r.String()
	} else if n.replays != nil {
		entry.Replays = n.replays.String()
	}
	n.s.log.Node(entry)
}

var reasons = [...]observe.Reason{
	deps.ReadAfterWrite:  observe.ReadAfterWrite,
	deps.WriteAfterWrite: observe.WriteAfterWrite,
	deps.WriteAfterRead:  observe.WriteAfterRead,
}

// logEdge notes an edge from a node that is in the log. A hazard has some bytes.
func (n *node) logEdge(from link, why observe.Reason, bytes interval.Span) {
	if n.trace.number() == 0 {
		return
	}
	edge := observe.Edge{From: from.id, To: n.trace.id, Reason: why, Span: bytes}
	if bytes.Len() > 0 {
		edge.Buffer = n.trace.buffer
	}
	n.s.log.Edge(edge)
}

// logReason notes an edge that involves no buffer, if its source is in the log.
func (n *node) logReason(from link, why observe.Reason) {
	if from.id != 0 {
		n.logEdge(from, why, interval.Span{})
	}
}

// logSteps gives the steps of a replay new numbers, and notes the edges between them.
func (s *scheduler) logSteps(steps []*plan.Step[*node]) {
	if !s.log.Timed() {
		return
	}
	for _, st := range steps {
		t := st.Node.trace
		t.start, t.end = 0, 0
		if b := st.Node.step.batch; b != nil && !st.Node.leads() && !b.leader.Node.cmd.Empty() {
			t.id = b.leader.Node.trace.id // whose run stands for it
			continue
		}
		t.id = s.ids.Inc()
		for _, before := range st.Predecessors {
			s.log.Edge(observe.Edge{From: before.Node.trace.id, To: t.id, Reason: observe.Recorded})
		}
	}
}

// logRun adds a command's run to the timeline, unless its workers have.
func (n *node) logRun() {
	if !n.s.log.Timed() || n.trace.end == 0 || n.trace.start == 0 {
		return
	}
	switch t := n.trace; n.kind {
	case kindDevice:
		n.logSlice(n.queue.device.label(), fmt.Sprint("lane ", n.flight.Ticket.Lane()), t.start, t.end)
	case kindTask:
		n.logSlice("host", "host tasks", t.start, t.end)
	case kindReplay:
		n.logSlice("host", "replays", t.start, t.end)
	}
}

// logWork adds one worker's part of a host kernel, which has just ended, to the timeline.
func (n *node) logWork(worker int, start time.Duration) {
	if n.s.log.Timed() {
		n.logSlice("host", fmt.Sprint("worker ", worker+1), start, observe.Now())
	}
}

func (n *node) logSlice(process, track string, start, end time.Duration) {
	n.s.log.Run(observe.Run{
		ID: n.trace.id, Name: n.label(), Queue: n.owner().queue.String(), Process: process, Track: track, Start: start, End: end,
	})
}

// noteTransfer counts one that has ended, and adds it to the timeline. It returns its place there, if it has one.
func (s *scheduler) noteTransfer(t *engine.Transfer, d *device) link {
	track, moved := "uploads", &s.uploaded
	if t.Download {
		track, moved = "downloads", &s.downloaded
	}
	if moved.Add(int64(t.Moved)); !s.log.Timed() || t.Moved+t.Zeroed == 0 {
		return link{}
	}
	run := observe.Run{ID: s.ids.Inc(), Name: t.String(), Process: d.label(), Track: track, Start: t.Start, End: t.End, Bytes: t.Moved + t.Zeroed}
	s.log.Run(run)
	return link{id: run.ID}
}

// label tells apart devices of the same name.
func (d *device) label() string { return fmt.Sprintf("device %d: %s", d.number, d.Info.Name) }
