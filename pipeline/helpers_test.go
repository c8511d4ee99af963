package pipeline_test

import (
	"context"
	"errors"
	"iter"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/pipeline"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errBad = errors.New("a bad item")

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want []T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func upTo(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range n {
			if !yield(i) {
				return
			}
		}
	}
}

func same(_ context.Context, i int) (int, error) { return i, nil }

func collect[T any](ctx context.Context, p *pipeline.Pipeline[T]) (results []T, last error) {
	for value, err := range p.All(ctx) {
		if last = err; err == nil {
			results = append(results, value)
		}
	}
	return results, last
}

// echo sends a number to the device and back.
func echo(_ context.Context, job *pipeline.Job, i int) ([]int, error) {
	out := make([]int, 1)
	return out, job.Submit(buffer.Copy(pipeline.Output(job, out), pipeline.Input(job, []int{i})))
}

// holdsNothing checks a graph that is still open. What has been closed may be
// freed a moment later.
func holdsNothing(t *testing.T, g *graph.Graph) {
	t.Helper()
	if s := g.Stats(); s.InFlight > 0 {
		t.Errorf("%d commands are in flight", s.InFlight)
	}
	for deadline := time.Now().Add(5 * time.Second); ; time.Sleep(time.Millisecond) {
		s := g.Stats()
		if s.Nodes+s.Buffers+s.Handles == 0 && s.ScratchBytes == 0 {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("the graph still holds %+v", s)
		}
	}
}
