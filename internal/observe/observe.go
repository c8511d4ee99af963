// Package observe writes down what a graph does: its task graph for Graphviz, and
// its timeline in the Chrome trace format.
package observe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
)

// Epoch is the zero of all times, so that the graphs of one process share a timeline.
var Epoch = time.Now()

// Now returns the time since [Epoch].
func Now() time.Duration { return time.Since(Epoch) }

// A Node is a command, or something else that commands wait for.
type Node struct {
	ID          uint64
	Name, Where string
	Recording   string // that it is part of
	Replays     string // the recording that it runs
}

// A Reason is why an edge exists.
type Reason string

// The reasons. The last two arise as commands run, and are only on the timeline.
const (
	ReadAfterWrite  Reason = "read after write"
	WriteAfterRead  Reason = "write after read"
	WriteAfterWrite Reason = "write after write"
	Event           Reason = "event"
	InOrder         Reason = "in order"
	Barrier         Reason = "barrier"
	Join            Reason = "join"
	Replay          Reason = "earlier replay"
	Fused           Reason = "does the work of"
	Transfer        Reason = "transfer"
	Recorded        Reason = "recorded"
)

// An Edge is one reason for one node to follow another.
type Edge struct {
	From, To uint64
	Reason   Reason
	Buffer   string // and Span, for a hazard
	Span     driver.Span
}

func (e Edge) String() string {
	if e.Buffer == "" {
		return string(e.Reason)
	}
	return fmt.Sprintf("%s: %s, bytes %d to %d", e.Reason, e.Buffer, e.Span.Lo, e.Span.Hi)
}

// A Run is a time that a node, or a part of one, spent on a track.
type Run struct {
	ID             uint64
	Name, Queue    string
	Process, Track string
	Start, End     time.Duration
	Bytes          int
}

// entries is what has been noted since the last flush.
type entries struct {
	nodes []Node
	edges []Edge
	runs  []Run
}

// A format writes entries to one destination.
type format interface {
	write(*entries) error
	close() error
}

// A Log collects entries, which is quick and runs no foreign code, and writes them
// when flushed. It is safe for concurrent use. A nil Log is off: only Node, Edge
// and Run need a real one.
type Log struct {
	timed, drawn bool

	mu      sync.Mutex // guards pending
	pending entries

	writing chan struct{} // has a value while some goroutine has the rest
	formats []format
	err     error
}

// New returns a log that writes to those destinations that are set, or nil if none is.
func New(title string, trace, dot io.Writer, traceFile string) *Log {
	l := &Log{timed: trace != nil || traceFile != "", drawn: dot != nil, writing: make(chan struct{}, 1)}
	if !l.timed && !l.drawn {
		return nil
	}
	if trace != nil {
		l.formats = append(l.formats, newTimeline(title, &streamArray{w: trace}))
	}
	if traceFile != "" {
		l.formats = append(l.formats, newTimeline(title, fileArrayAt(traceFile)))
	}
	if dot != nil {
		l.formats = append(l.formats, &drawing{w: dot, title: title})
	}
	return l
}

// Timed reports whether there is a timeline.
func (l *Log) Timed() bool { return l != nil && l.timed }

// Drawn reports whether the task graph is being drawn.
func (l *Log) Drawn() bool { return l != nil && l.drawn }

// Node notes a node, before its edges.
func (l *Log) Node(n Node) { note(l, &l.pending.nodes, n) }

// Edge notes an edge, before the runs of the node that it leads to.
func (l *Log) Edge(e Edge) { note(l, &l.pending.edges, e) }

// Run notes a run.
func (l *Log) Run(r Run) { note(l, &l.pending.runs, r) }

func note[T any](l *Log, list *[]T, entry T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	*list = append(*list, entry)
}

// Flush writes what has been noted. An error is kept for Close. Once ctx has ended, it gives
// the writers only a moment more, and then leaves them to go on by themselves.
func (l *Log) Flush(ctx context.Context) {
	if l == nil {
		return
	}
	over, end := context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, end) })()
	select {
	case l.writing <- struct{}{}:
		go func() {
			l.write()
			<-l.writing
			end()
		}()
		<-over.Done()
	case <-over.Done():
	}
}

// grace is that moment. The trace of a wait that has timed out is the one that is most wanted.
const grace = 100 * time.Millisecond

func (l *Log) write() {
	l.mu.Lock()
	batch := l.pending
	l.pending = entries{}
	l.mu.Unlock()
	for _, f := range l.formats {
		if err := port.Isolate(func() error { return f.write(&batch) }); l.err == nil {
			l.err = err
		}
	}
}

// Close writes the rest and ends each format.
func (l *Log) Close() error {
	if l == nil {
		return nil
	}
	l.writing <- struct{}{}
	defer func() { <-l.writing }()
	l.write()
	err := l.err
	for _, f := range l.formats {
		if closeErr := port.Isolate(f.close); l.err == nil {
			err = errors.Join(err, closeErr)
		}
	}
	if l.formats = nil; err != nil {
		return fmt.Errorf("writing the trace: %w", err)
	}
	return nil
}
