package docs_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/reduction"
)

var draw = flag.Bool("draw", false, "draw img/graph.svg again, with Graphviz")

func TestThePictureOfATaskGraph(t *testing.T) {
	var dot strings.Builder
	g := graph.New(graph.DOT(&dot))
	q := sluicetest.Queue(t, g, device.Host())
	heat, next := buffer.New[float32](g, 8, buffer.Name("heat")), buffer.New[float32](g, 8, buffer.Name("next"))
	sluicetest.Submit(t, q,
		buffer.Fill(heat.Slice(0, 4), 64),
		buffer.Fill(heat.Slice(4, 8), 0),
		Diffuse(8, 0.25, heat, next),
		reduction.Max(next, buffer.New[float32](g, 1)),
		Diffuse(8, 0.25, next, heat))
	if err := g.Close(); err != nil {
		t.Fatal(err)
	}
	if edges := strings.Count(dot.String(), "->"); edges != 4 {
		t.Errorf("%d edges, want 4:\n%s", edges, &dot)
	}
	if *draw {
		graphviz := exec.CommandContext(t.Context(), "dot", "-Tsvg", "-o", "img/graph.svg")
		graphviz.Stdin = strings.NewReader(dot.String())
		if out, err := graphviz.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
}

func TestTheMessageOfAWaitThatTimesOut(t *testing.T) {
	g := sluicetest.Graph(t)
	q, heat := sluicetest.Queue(t, g, device.Host()), buffer.New[float32](g, 8, buffer.Name("heat"))
	held, err := heat.HostRead(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer held.Release()
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	message := fmt.Sprint(errors.Join(q.Submit(buffer.Fill(heat, 1)), q.Wait(ctx)))
	if page := strings.Join(strings.Fields(read(t, "debugging.md")), " "); !strings.Contains(page, message) {
		t.Errorf("the page does not show %q", message)
	}
}
