package observe

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"go.uber.org/atomic"
)

// An event is an element of the Chrome trace format's array.
type event struct {
	Name     string     `json:"name"`
	Phase    string     `json:"ph"`
	Category string     `json:"cat,omitempty"`
	Process  int64      `json:"pid"`
	Thread   int64      `json:"tid"`
	Time     float64    `json:"ts"`
	Duration float64    `json:"dur,omitempty"`
	Flow     int64      `json:"id,omitempty"`
	Binding  string     `json:"bp,omitempty"`
	Args     *arguments `json:"args,omitempty"`
}

type arguments struct {
	Name  string   `json:"name,omitempty"`
	Node  uint64   `json:"node,omitempty"`
	Queue string   `json:"queue,omitempty"`
	Bytes int      `json:"bytes,omitempty"`
	After []string `json:"after,omitempty"`
}

// ids numbers processes, threads and flows, across graphs since they can share a file.
var ids atomic.Int64

// remembered is how many nodes back a dependency can still be drawn as an arrow.
const remembered = 1 << 16

// A timeline writes runs as slices, and edges as arrows between them.
type timeline struct {
	title     string
	out       array
	events    []event
	processes map[string]int64
	tracks    map[[2]string][]*row
	edges     recent[[]Edge] // by the node that they lead to, until it has run
	ran       recent[event]  // a node's latest slice
}

// A row is a thread of the trace. Runs on one track that overlap need several.
type row struct {
	id  int64
	end time.Duration
}

// recent is a map that forgets its older entries.
type recent[V any] struct{ young, old map[uint64]V }

func (r *recent[V]) get(id uint64) (V, bool) {
	v, ok := r.young[id]
	if !ok {
		v, ok = r.old[id]
	}
	return v, ok
}

func (r *recent[V]) put(id uint64, v V) {
	if r.young == nil || len(r.young) >= remembered {
		r.young, r.old = map[uint64]V{}, r.young
	}
	r.young[id] = v
}

func newTimeline(title string, out array) *timeline {
	return &timeline{title: title, out: out, processes: map[string]int64{}, tracks: map[[2]string][]*row{}}
}

func (t *timeline) write(batch *entries) error {
	for _, e := range batch.edges {
		edges, _ := t.edges.get(e.To)
		t.edges.put(e.To, append(edges, e))
	}
	slices.SortStableFunc(batch.runs, func(a, b Run) int { return cmp.Compare(a.Start, b.Start) })
	for _, r := range batch.runs {
		t.run(r)
	}
	var text []byte
	for _, e := range t.events {
		line, err := json.Marshal(e)
		if err != nil {
			return err
		}
		text = append(append(text, ",\n"...), line...)
	}
	t.events = t.events[:0]
	return t.out.append(text)
}

func (t *timeline) run(r Run) {
	slice := event{
		Name: r.Name, Phase: "X", Category: "command", Time: micros(r.Start), Duration: micros(max(r.End-r.Start, 1)),
		Args: &arguments{Node: r.ID, Queue: r.Queue, Bytes: r.Bytes},
	}
	if r.Bytes > 0 {
		slice.Category = "transfer"
	}
	slice.Process, slice.Thread = t.place(r)
	t.events = append(t.events, slice)
	edges, _ := t.edges.get(r.ID)
	for i, e := range edges {
		slice.Args.After = append(slice.Args.After, fmt.Sprintf("node %d: %v", e.From, e))
		if from, ok := t.ran.get(e.From); ok && (i == 0 || edges[i-1].From != e.From) {
			id := ids.Inc()
			t.events = append(t.events, flow(id, "s", from), flow(id, "f", slice))
		}
	}
	t.edges.put(r.ID, nil)
	t.ran.put(r.ID, slice)
}

// flow returns one end of an arrow, bound to a slice.
func flow(id int64, phase string, slice event) event {
	return event{
		Name: "dependency", Category: "dependency", Phase: phase, Flow: id, Binding: "e",
		Process: slice.Process, Thread: slice.Thread, Time: slice.Time,
	}
}

// place finds a row that is free for r, and names any that it has to make.
func (t *timeline) place(r Run) (process, thread int64) {
	name := func(kind string, thread int64, name string) {
		t.events = append(t.events, event{Name: kind, Phase: "M", Process: process, Thread: thread, Args: &arguments{Name: name}})
	}
	if process = t.processes[r.Process]; process == 0 {
		process = ids.Inc()
		t.processes[r.Process] = process
		name("process_name", 0, fmt.Sprintf("%s (%s)", r.Process, t.title))
	}
	key := [2]string{r.Process, r.Track}
	rows := t.tracks[key]
	i := slices.IndexFunc(rows, func(row *row) bool { return row.end <= r.Start })
	if i < 0 {
		i, rows = len(rows), append(rows, &row{id: ids.Inc()})
		t.tracks[key] = rows
		name("thread_name", rows[i].id, r.Track)
	}
	rows[i].end = r.End
	return process, rows[i].id
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

func (t *timeline) close() error { return t.out.close() }
