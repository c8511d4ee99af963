package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/atomic"
	"pgregory.net/rapid"

	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/pipeline"
)

func even(_ context.Context, i int) (bool, error) { return i%2 == 0, nil }

func countTo(_ context.Context, n int, yield func(int) bool) error {
	upTo(n)(yield)
	return nil
}

func text[T any](ctx context.Context, t *testing.T, p *pipeline.Pipeline[T], want string) {
	t.Helper()
	if got, err := collect(ctx, p); fmt.Sprint(got) != want || err != nil {
		t.Errorf("got %v and the error %v, want %s", got, err, want)
	}
}

func TestABatchGoesWhenItIsFullOrHasWaitedOrNothingMoreCanCome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		text(ctx, t, pipeline.Batch(pipeline.Filter(pipeline.From(nil, upTo(14)), "even", even), 3, 0), "[[0 2 4] [6 8 10] [12]]")
		text(ctx, t, pipeline.Batch(pipeline.From(nil, upTo(5), pipeline.InFlight(2)), 4, time.Hour), "[[0 1] [2 3] [4]]")
		text(ctx, t, pipeline.Batch(pipeline.Batch(pipeline.From(nil, upTo(5)), 2, 0), 2, 0), "[[[0 1] [2 3]] [[4]]]")
		paced := pipeline.From(nil, func(yield func(int) bool) {
			for i, pause := range []time.Duration{0, 4, 4, 4, 30, 1, 1, 1, 1} {
				time.Sleep(pause * time.Second)
				yield(i)
			}
		})
		text(ctx, t, pipeline.Batch(paced, 4, 10*time.Second), "[[0 1 2] [3] [4 5 6 7] [8]]")
		slow := pipeline.Host(pipeline.Batch(paced, 4, time.Second/2), "slow", func(_ context.Context, batch []int) ([]int, error) {
			time.Sleep(10 * time.Second)
			return batch, nil
		}, pipeline.Workers(1))
		text(ctx, t, slow, "[[0] [1 2] [3] [4] [5 6 7 8]]")
	})
}

func TestUnorderedResultsComeAsTheyAreReady(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := pipeline.Host(pipeline.From(nil, upTo(4), pipeline.Unordered()), "slow", backwards, pipeline.Workers(4))
		text(t.Context(), t, slow, "[3 2 1 0]")
		text(t.Context(), t, pipeline.Batch(slow, 2, 0), "[[3 2] [1 0]]")
		text(t.Context(), t, pipeline.Host(slow, "one", same, pipeline.Workers(1)), "[0 1 2 3]")
	})
}

func TestBranchesShareTheirTrunkAndRunSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		trunk := pipeline.Host(pipeline.From(nil, upTo(4)), "trunk", same)
		left, right := pipeline.Host(trunk, "left", backwards, pipeline.Workers(4)), pipeline.Host(trunk, "right", backwards, pipeline.Workers(4))
		joined := pipeline.Join(left, pipeline.Filter(right, "even", even), "add", func(_ context.Context, a, b int) (int, error) { return a + b, nil })
		if text(t.Context(), t, joined, "[0 4]"); time.Since(began) != 100*time.Second || joined.Stats()[1].Items != 4 {
			t.Errorf("it took %v:\n%v", time.Since(began), joined.Stats())
		}
	})
}

func TestAnEndlessExpansionIsBoundedAndStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var made atomic.Int64
		p := pipeline.Expand(pipeline.From(nil, upTo(9), pipeline.InFlight(3)), "endless", func(_ context.Context, _ int, yield func(int) bool) error {
			for yield(int(made.Inc() - 1)) {
			}
			return nil
		})
		for i, err := range p.All(t.Context()) {
			check(t, err)
			if synctest.Wait(); int(made.Load())-i != 3 {
				t.Fatalf("%d items are in flight, want 3", int(made.Load())-i)
			}
			if i == 10 {
				break
			}
		}
	})
}

func TestFailuresInAnyShapeNameTheSourcesItems(t *testing.T) {
	var skipped []string
	source := pipeline.From(nil, upTo(5), pipeline.SkipFailed(func(e *pipeline.ItemError) { skipped = append(skipped, fmt.Sprint(e.Stage, e.Item)) }))
	short := pipeline.Host(pipeline.Batch(source, 2, 0), "short", func(_ context.Context, batch []int) ([]int, error) {
		if batch[0] == 2 {
			return batch[1:], nil
		}
		return batch, nil
	})
	text(t.Context(), t, pipeline.Unbatch(short), "[0 1 4]")
	text(t.Context(), t, pipeline.Expand(source, "exit", func(_ context.Context, i int, yield func(int) bool) error {
		if yield(i); i == 1 {
			runtime.Goexit()
		}
		return nil
	}), "[0 1 2 3 4]")
	equal(t, "skipped", skipped, []string{"unbatch2", "unbatch3", "exit1"})
}

func TestALaterHookReplacesAnEarlier(t *testing.T) {
	var dropped []string
	hook := func(p *pipeline.Pipeline[int], name string) *pipeline.Pipeline[int] {
		return pipeline.OnDrop(p, func(i int) { dropped = append(dropped, fmt.Sprint(name, i)) })
	}
	without := func(p *pipeline.Pipeline[int], n int) *pipeline.Pipeline[int] {
		return pipeline.Filter(p, "without", func(_ context.Context, i int) (bool, error) { return i != n, nil })
	}
	first := without(hook(pipeline.From(nil, upTo(4)), "first"), 0)
	text(t.Context(), t, without(pipeline.OnDrop(without(hook(first, "second"), 1), nil), 2), "[3]")
	equal(t, "dropped", dropped, []string{"first0", "second1"})
	batches := pipeline.OnDrop(pipeline.Batch(hook(pipeline.From(nil, upTo(4)), "member"), 2, 0), nil)
	text(t.Context(), t, without(pipeline.Unbatch(batches), 2), "[0 1 3]")
	equal(t, "dropped", dropped[2:], nil)

	_, err := collect(t.Context(), without(pipeline.OnDrop(pipeline.From(nil, upTo(4)), func(int) { panic(errBad) }), 1))
	if !errors.Is(err, graph.ErrPanic) || !errors.Is(err, errBad) {
		t.Errorf("a hook that panics gave %v", err)
	}
}

func TestShapesThatMakeNoSenseAreErrors(t *testing.T) {
	p, add := pipeline.From(nil, upTo(1)), func(_ context.Context, a, b int) (int, error) { return a + b, nil }
	for name, run := range map[string]func(context.Context) error{
		"an empty batch":        pipeline.Batch(p, 0, 0).Run,
		"no batch":              pipeline.Unbatch(pipeline.From(nil, slices.Values([][]int{{1}}))).Run,
		"no filter":             pipeline.Filter(p, "a", nil).Run,
		"no expansion":          pipeline.Expand[int, int](p, "a", nil).Run,
		"no branch":             pipeline.Join(p, nil, "a", add).Run,
		"two sources":           pipeline.Join(p, pipeline.From(nil, upTo(1)), "a", add).Run,
		"a branch that expands": pipeline.Join(p, pipeline.Expand(p, "a", countTo), "b", add).Run,
	} {
		if err := run(t.Context()); !errors.Is(err, graph.ErrInvalid) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// An outcome is what a sequential run makes of one item.
type outcome struct {
	value, origin int
	gone, failed  bool
}

// A shaper draws the steps of a pipeline, and applies them to a sequential run too.
type shaper struct {
	t       *rapid.T
	failing bool
}

func (s shaper) number(lo, hi int) int { return rapid.IntRange(lo, hi).Draw(s.t, "number") }

func dawdle(i int) { time.Sleep(time.Duration(i*7919%5) * time.Millisecond) }

// steps adds some that keep the identity of items.
func (s shaper) steps(p *pipeline.Pipeline[int], want []outcome, depth int) *pipeline.Pipeline[int] {
	each := func(change func(*outcome)) {
		for i := range want {
			if o := &want[i]; !o.gone && !o.failed {
				change(o)
			}
		}
	}
	for range s.number(0, 3) {
		k, workers := s.number(2, 9), pipeline.Workers(s.number(1, 3))
		switch s.number(0, 2+min(depth, 1)) {
		case 0:
			fails := func(i int) bool { return s.failing && i%(3*k) == 1 }
			each(func(o *outcome) { o.failed, o.value = fails(o.value), o.value+k })
			p = pipeline.Host(p, "add", func(_ context.Context, i int) (int, error) {
				if dawdle(i); fails(i) {
					return 0, errBad
				}
				return i + k, nil
			}, workers)
		case 1:
			each(func(o *outcome) { o.gone = o.value%k == 0 })
			p = pipeline.Filter(p, "filter", func(_ context.Context, i int) (bool, error) { dawdle(i); return i%k != 0, nil }, workers)
		case 2:
			batches := pipeline.Batch(p, k, time.Duration(s.number(0, 2))*time.Millisecond)
			if s.number(0, 1) == 1 {
				batches = pipeline.Unbatch(pipeline.Batch(batches, 2, 0))
			}
			p = pipeline.Unbatch(pipeline.Host(batches, "batch", func(_ context.Context, b []int) ([]int, error) { dawdle(b[0]); return b, nil }, workers))
		default:
			other := slices.Clone(want)
			p = pipeline.Join(s.steps(p, want, depth-1), s.steps(p, other, depth-1), "join",
				func(_ context.Context, a, b int) (int, error) { return a + 2*b, nil }, workers)
			for i, o := range other {
				want[i] = outcome{want[i].value + 2*o.value, o.origin, want[i].gone || o.gone, want[i].failed || o.failed}
			}
		}
	}
	return p
}

func TestRandomShapesMatchASequentialRunAndLoseNoItem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			s := shaper{t, rapid.Bool().Draw(t, "failing")}
			n, skips, unordered, stopAt := s.number(0, 40), s.number(0, 1) == 1, s.number(0, 2) == 2, s.number(0, 60)
			var got, skipped, dropped []int
			options := []pipeline.Option{pipeline.InFlight(s.number(0, 5)), {}, {}}
			if skips {
				options[1] = pipeline.SkipFailed(func(e *pipeline.ItemError) { skipped = append(skipped, e.Index) })
			}
			if unordered {
				options[2] = pipeline.Unordered()
			}
			var want []outcome
			for i := range n {
				want = append(want, outcome{value: i, origin: i})
			}
			var made atomic.Int64
			p := pipeline.From(nil, func(yield func(int) bool) {
				for int(made.Load()) < n && yield(int(made.Inc()-1)) {
					continue
				}
			}, options...)
			p = s.steps(pipeline.OnDrop(p, func(i int) { dropped = append(dropped, i) }), want, 2)
			expands := s.number(0, 2) == 2
			if expands {
				var more []outcome
				for _, o := range want {
					if o.gone || o.failed {
						more = append(more, o)
					} else {
						more = append(more, slices.Repeat([]outcome{o}, o.value%4)...)
					}
				}
				want = more
				p = s.steps(pipeline.Expand(p, "repeat", func(_ context.Context, i int, yield func(int) bool) error {
					for k := 0; k < i%4 && yield(i); k++ {
						continue
					}
					return nil
				}), want, 1)
			}

			var err error
			for value, last := range p.All(context.Background()) {
				if err = last; err == nil {
					if got = append(got, value); len(got) == stopAt {
						break
					}
				}
			}
			if slices.Sort(dropped); len(slices.Compact(slices.Clone(dropped))) != len(dropped) || !expands && len(got)+len(dropped) != int(made.Load()) {
				t.Fatalf("of %d items, %d gave results and %v were dropped", made.Load(), len(got), dropped)
			}
			compare(t, want, got, skipped, err, skips, unordered, stopAt)
		})
	})
}

func compare(t *rapid.T, want []outcome, got, skipped []int, err error, skips, unordered bool, stopAt int) {
	var values, failed []int
	for _, o := range want {
		switch {
		case o.failed:
			failed = append(failed, o.origin)
		case !o.gone && (skips || len(failed) == 0):
			values = append(values, o.value)
		}
	}
	stopped, fatal := len(got) == stopAt && stopAt > 0, !skips && len(failed) > 0
	e, _ := errors.AsType[*pipeline.ItemError](err)
	if !stopped && fatal != (err != nil) || err != nil && (!errors.Is(err, errBad) || !slices.Contains(failed, e.Index) || !unordered && e.Index != failed[0]) {
		t.Fatalf("got the error %v, and these items fail: %v", err, failed)
	}
	if unordered && (stopped || fatal) {
		return
	}
	if unordered {
		for _, list := range [][]int{got, values, skipped, failed} {
			slices.Sort(list)
		}
	}
	if stopped {
		values = values[:min(len(values), stopAt)]
	}
	if !slices.Equal(got, values) || skips && !stopped && !slices.Equal(skipped, failed) {
		t.Fatalf("got %v and skipped %v, want %v and %v", got, skipped, values, failed)
	}
}

// BenchmarkAnItemThroughAHostStage has two ways to map items on all cores and keep their order.
func BenchmarkAnItemThroughAHostStage(b *testing.B) {
	b.Run("pipeline", func(b *testing.B) {
		next := 0
		for i, err := range pipeline.Host(pipeline.From(nil, upTo(b.N)), "same", same).All(b.Context()) {
			if next++; err != nil || i != next-1 {
				b.Fatal(i, err)
			}
		}
	})
	// Each item has a slot in a ring of channels, which the caller reads in turn. As many items are in flight as in the pipeline.
	b.Run("channels", func(b *testing.B) {
		workers := runtime.GOMAXPROCS(0)
		jobs, room, slots := make(chan int, workers+1), make(chan struct{}, workers+1), make([]chan int, workers+1)
		for i := range slots {
			slots[i] = make(chan int, 1)
		}
		var group sync.WaitGroup
		defer group.Wait()
		group.Go(func() {
			defer close(jobs)
			for i := range upTo(b.N) {
				room <- struct{}{}
				jobs <- i
			}
		})
		for range workers {
			group.Go(func() {
				for i := range jobs {
					result, _ := same(b.Context(), i)
					slots[i%len(slots)] <- result
				}
			})
		}
		for i := range b.N {
			if <-slots[i%len(slots)] != i {
				b.Error(i)
			}
			<-room
		}
	})
}

func TestWhatFollowsAnExpansionIsBoundedByItselfAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ones := pipeline.From(nil, slices.Values(slices.Repeat([]int{1}, 8)))
		text(t.Context(), t, pipeline.Batch(pipeline.Expand(ones, "count", countTo), 8, time.Hour), "[[0 0 0 0 0 0 0 0]]")
	})
}

func TestABatchThatFillsAnExpansionsBoundGoesThoughTheSourceIsBlocked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		in := make(chan int, 1)
		in <- 100
		for b, err := range pipeline.Batch(pipeline.Expand(pipeline.FromChan(nil, in, pipeline.InFlight(2)), "count", countTo), 4, 0).All(ctx) {
			if err != nil {
				t.Errorf("no batch came, though InFlight allows no more: %v %v", b, err)
			}
			break
		}
	})
}
