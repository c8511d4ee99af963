package graph_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

const awkwardName = "a\"]; evil -> x \\N &lt;<b>%s\n"

func titled(name string, group queue.Group) queue.Group {
	return func(h *queue.Handler) { h.Name(name); group(h) }
}

// tracedProgram has one hazard of each kind, and waits between its commands, so
// that no edge is owed to timing.
func tracedProgram(t *testing.T, g *graph.Graph, d device.Device) {
	t.Helper()
	q := sluicetest.Queue(t, g, d)
	x := buffer.Clone(g, make([]int32, 8), buffer.Name("x"))
	y := buffer.New[int32](g, 8, buffer.Name(awkwardName))
	for _, group := range []queue.Group{
		titled("first", buffer.Copy(y, x)),
		titled("second", sluicetest.Add(x.Slice(0, 1), y.Slice(4, 5))),
		titled(awkwardName, buffer.Fill(y.Slice(0, 1), 1)),
	} {
		if err := errors.Join(q.Submit(group), q.Wait(t.Context())); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheDrawingGivesTheReasonForEachEdgeAndNoOtherEdge(t *testing.T) {
	var dot bytes.Buffer
	g := graph.New(graph.DOT(&dot))
	tracedProgram(t, g, device.Host())
	if err := g.Close(); err != nil {
		t.Fatal(err)
	}
	const y = `a\"]; evil -> x \\N &amp;lt;<b>%s` + "\uFFFD"
	want := []string{
		`n1 -> n2 [label="write after read: x, bytes 0 to 4\nread after write: ` + y + `, bytes 16 to 20"]`,
		`n1 -> n3 [label="write after write: ` + y + `, bytes 0 to 4"]`,
	}
	if got := regexp.MustCompile(`n\d+ -> n.*`).FindAllString(dot.String(), -1); !slices.Equal(got, want) {
		t.Errorf("edges:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}

	graphviz := exec.CommandContext(t.Context(), "dot", "-Tsvg")
	if graphviz.Err != nil && os.Getenv("CI") == "" {
		return
	}
	graphviz.Stdin = &dot
	svg, err := graphviz.Output()
	const shown = `a&quot;]; evil &#45;&gt; x \N &amp;lt;&lt;b&gt;%s`
	if err != nil || bytes.Count(svg, []byte(`class="node"`)) != 3 || !bytes.Contains(svg, []byte(shown)) {
		t.Errorf("Graphviz did not show three nodes and the name as it is: %v\n%s", err, svg)
	}
}

func TestGraphvizReadsADrawingWithVeryLongNames(t *testing.T) {
	var dot bytes.Buffer
	g, long := graph.New(graph.DOT(&dot)), strings.Repeat("&é", 20_000)
	q, err := queue.New(g, device.Host())
	if err != nil {
		t.Fatal(err)
	}
	x := buffer.New[int32](g, 1, buffer.Name(long))
	if err := errors.Join(q.Submit(buffer.Fill(x, 1)), q.Submit(buffer.Fill(x, 2)), g.Close()); err != nil {
		t.Fatal(err)
	}
	graphviz := exec.CommandContext(t.Context(), "dot", "-Tsvg")
	if graphviz.Err != nil && os.Getenv("CI") == "" {
		t.Skip("Graphviz is missing")
	}
	graphviz.Stdin = &dot
	if svg, err := graphviz.CombinedOutput(); err != nil || !bytes.Contains(svg, []byte("…")) {
		t.Errorf("Graphviz did not show the name without its middle: %v\n%.500s", err, svg)
	}
}

type traceEvent struct {
	Name, Ph, Cat string
	Ts, Dur       float64
}

func parseTrace(t *testing.T, text []byte) (runs map[string][]traceEvent, arrows int) {
	t.Helper()
	var events []traceEvent
	if err := json.Unmarshal(text, &events); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	runs = map[string][]traceEvent{}
	for _, e := range events {
		switch e.Ph {
		case "X":
			runs[e.Name] = append(runs[e.Name], e)
		case "f":
			arrows++
		}
	}
	return runs, arrows
}

func TestTheTimelineHasCommandsTransfersAndDependenciesInOrder(t *testing.T) {
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		var trace bytes.Buffer
		g := graph.New(graph.Trace(&trace))
		tracedProgram(t, g, d)
		if err := g.Close(); err != nil {
			t.Fatal(err)
		}
		runs, arrows := parseTrace(t, trace.Bytes())
		order := []string{"first", "second", awkwardName}
		if d != device.Host() {
			order = slices.Insert(order, 0, `upload of buffer "x"`)
		}
		var ended float64
		for _, name := range order {
			if len(runs[name]) != 1 || runs[name][0].Ts < ended-0.002 { // a run lasts a nanosecond at least, even on a coarse clock
				t.Fatalf("%q is missing, repeated or early in %v", name, runs)
			}
			ended = runs[name][0].Ts + runs[name][0].Dur
		}
		if arrows != len(order)-1 {
			t.Errorf("%d arrows, want %d", arrows, len(order)-1)
		}
	})
}

func TestTheEnvironmentTracesEveryGraphEvenOneThatIsNotClosed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.json")
	t.Setenv("SLUICE_TRACE", path)
	tracedProgram(t, sluicetest.Graph(t), device.Host())
	tracedProgram(t, sluicetest.Graph(t), device.Host())
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if runs, _ := parseTrace(t, text); len(runs["first"]) != 2 || len(runs[awkwardName]) != 2 {
		t.Errorf("want each command twice, got %v", runs)
	}
}

func TestATraceThatCannotBeWrittenIsAnErrorOfClose(t *testing.T) {
	t.Setenv("SLUICE_TRACE", filepath.Join(t.TempDir(), "missing", "trace.json"))
	g := graph.New()
	tracedProgram(t, g, device.Host())
	if err := g.Close(); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v, want the file's error", err)
	}
}

// A writerFunc is a writer that does what a test wants.
type writerFunc func()

func (f writerFunc) Write(p []byte) (int, error) { f(); return len(p), nil }

func TestAWriterThatPanicsOrExitsIsAnErrorOfClose(t *testing.T) {
	for _, option := range []func(io.Writer) graph.Option{graph.Trace, graph.DOT} {
		for _, w := range []writerFunc{func() { panic("boom") }, runtime.Goexit} {
			g := graph.New(option(w))
			tracedProgram(t, g, device.Host())
			if err := g.Close(); !errors.Is(err, graph.ErrPanic) {
				t.Errorf("got %v, want a panic", err)
			}
		}
	}
}
