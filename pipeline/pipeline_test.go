package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/atomic"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/pipeline"
)

// These tests have only host stages, which need no graph. They run on a fake
// clock, and fail if they leave a goroutine behind.

// backwards makes later items finish first.
func backwards(_ context.Context, i int) (int, error) {
	time.Sleep(time.Duration(100-i) * time.Second)
	return i, nil
}

func TestItemsOverlapAndResultsKeepTheirOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		got, err := collect(t.Context(), pipeline.Host(pipeline.From(nil, upTo(8)), "slow", backwards, pipeline.Workers(8)))
		check(t, err)
		equal(t, "results", got, slices.Collect(upTo(8)))
		if took := time.Since(began); took != 100*time.Second {
			t.Errorf("took %v, and the slowest item takes 100s", took)
		}
	})
}

func TestASlowCallerHoldsBackTheSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var made atomic.Int64
		source := func(yield func(int) bool) {
			for yield(int(made.Inc() - 1)) {
			}
		}
		for i, err := range pipeline.Host(pipeline.From(nil, source, pipeline.InFlight(3)), "same", same).All(t.Context()) {
			check(t, err)
			synctest.Wait()
			if ahead := int(made.Load()) - i; ahead != 3 {
				t.Fatalf("%d items are in flight, want 3", ahead)
			}
			if i == 10 {
				break
			}
		}
	})
}

func TestOneWorkerSeesItemsInOrderEvenWhenOthersFail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seen, skipped []int
		p := pipeline.From(nil, upTo(8), pipeline.SkipFailed(func(e *pipeline.ItemError) {
			if !errors.Is(e, graph.ErrPanic) && !errors.Is(e, errBad) || e.Item != e.Index || e.Stage != "risky" {
				t.Errorf("got %#v", e)
			}
			skipped = append(skipped, e.Index)
		}))
		p = pipeline.Host(p, "risky", func(ctx context.Context, i int) (int, error) {
			switch i {
			case 1:
				return 0, errBad
			case 3:
				panic("three")
			case 5:
				runtime.Goexit()
			}
			return backwards(ctx, i)
		}, pipeline.Workers(8))
		p = pipeline.Host(p, "note", func(_ context.Context, i int) (int, error) {
			seen = append(seen, i)
			return i, nil
		}, pipeline.Workers(1))
		got, err := collect(t.Context(), p)
		check(t, err)
		equal(t, "results", got, []int{0, 2, 4, 6, 7})
		equal(t, "seen", seen, got)
		equal(t, "skipped", skipped, []int{1, 3, 5})
		if s := p.Stats()[1]; s.Items != 8 || s.Failed != 3 {
			t.Errorf("the stage reports %+v", s)
		}
	})
}

func TestAFailureComesAfterTheResultsBeforeItAndStopsTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := pipeline.Host(pipeline.From(nil, upTo(1000)), "risky", func(ctx context.Context, i int) (int, error) {
			if i > 4 {
				<-ctx.Done()
				return 0, ctx.Err()
			}
			if _, _ = backwards(ctx, i); i >= 3 {
				return 0, errBad
			}
			return i, nil
		}, pipeline.Workers(8))
		p = pipeline.Host(p, "same", same)
		got, err := collect(t.Context(), p)
		equal(t, "results", got, []int{0, 1, 2})
		if e, ok := errors.AsType[*pipeline.ItemError](err); !ok || e.Index != 3 || !errors.Is(err, errBad) {
			t.Errorf("got %v, want the failure of item 3", err)
		}
	})
}

func TestCancellingFreesAPipelineFromABlockedSource(t *testing.T) {
	for name, source := range map[string]func(chan int) *pipeline.Pipeline[int]{
		"channel": func(c chan int) *pipeline.Pipeline[int] { return pipeline.FromChan(nil, c) },
		"function": func(c chan int) *pipeline.Pipeline[int] {
			return pipeline.FromFunc(nil, func(ctx context.Context, yield func(int) bool) error {
				yield(<-c)
				<-ctx.Done()
				return ctx.Err()
			})
		},
		"iterator": func(c chan int) *pipeline.Pipeline[int] {
			return pipeline.From(nil, func(yield func(int) bool) {
				for yield(<-c) {
				}
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := make(chan int, 1)
				c <- 7
				ctx, cancel := context.WithTimeoutCause(t.Context(), time.Minute, errBad)
				defer cancel()
				got, err := collect(ctx, pipeline.Host(source(c), "same", same))
				equal(t, "results", got, []int{7})
				if !errors.Is(err, context.DeadlineExceeded) || !errors.Is(err, errBad) {
					t.Errorf("got %v, want the context's error and its cause", err)
				}
				if name == "iterator" {
					c <- 8 // it ends when it next yields
				}
			})
		})
	}
}

func TestAClosedChannelEndsThePipeline(t *testing.T) {
	c := make(chan error, 2)
	c <- nil
	c <- errBad
	close(c)
	got, err := collect(t.Context(), pipeline.FromChan(nil, c))
	check(t, err)
	equal(t, "results", got, []error{nil, errBad})
}

func TestAFailedSourceIsNotSkipped(t *testing.T) {
	skip := pipeline.SkipFailed(func(e *pipeline.ItemError) { t.Errorf("skipped %v", e) })
	for name, p := range map[string]*pipeline.Pipeline[int]{
		"error": pipeline.FromFunc(nil, func(_ context.Context, yield func(int) bool) error { yield(1); return errBad }, skip),
		"panic": pipeline.From(nil, func(yield func(int) bool) { yield(1); panic(errBad) }, skip),
	} {
		got, err := collect(t.Context(), pipeline.Host(p, "same", same))
		if equal(t, name, got, []int{1}); !errors.Is(err, errBad) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestPipelinesBranchAndRunAgain(t *testing.T) {
	trunk := pipeline.Host(pipeline.From(nil, upTo(2)), "same", same)
	words := pipeline.Host(trunk, "words", func(_ context.Context, i int) (string, error) { return fmt.Sprint(i), nil })
	odd := pipeline.Host(trunk, "odd", func(_ context.Context, i int) (bool, error) { return i%2 == 1, nil })
	for range 2 {
		got, err := collect(t.Context(), words)
		check(t, errors.Join(err, odd.Run(t.Context())))
		equal(t, "results", got, []string{"0", "1"})
		if s := words.Stats()[2]; s.Name != "words" || s.Items != 2 {
			t.Errorf("the stage reports %+v", s)
		}
	}
}

func TestTheSlowestStageHasTheLowestRate(t *testing.T) {
	for _, slow := range []string{"source", "narrow", "wide", "results"} {
		synctest.Test(t, func(t *testing.T) {
			work := func(name string, d time.Duration) {
				if name == slow {
					d *= 2
				}
				time.Sleep(d)
			}
			p := pipeline.From(nil, func(yield func(int) bool) {
				for i := range 20 {
					if work("source", time.Second); !yield(i) {
						return
					}
				}
			})
			for name, n := range map[string]int{"narrow": 1, "wide": 4} {
				p = pipeline.Host(p, name, func(_ context.Context, i int) (int, error) {
					work(name, time.Duration(n)*time.Second)
					return i, nil
				}, pipeline.Workers(n))
			}
			for _, err := range p.All(t.Context()) {
				check(t, err)
				work("results", time.Second)
			}
			stats := p.Stats()
			if s := stats.Slowest(); s.Name != slow || s.Rate != 0.5 || !strings.Contains(stats.String(), "0.5 (slowest)") {
				t.Errorf("%s is slow, at 0.5 items/s, but the report is\n%v", slow, stats)
			}
		})
	}
}

func TestMistakesAreErrorsWhenThePipelineRuns(t *testing.T) {
	p := pipeline.From(nil, upTo(1))
	for name, run := range map[string]func(context.Context) error{
		"no pipeline":       pipeline.Host(nil, "a", same).Run,
		"zero pipeline":     new(pipeline.Pipeline[int]).Run,
		"no iterator":       pipeline.From[int](nil, nil).Run,
		"no channel":        pipeline.FromChan[int](nil, nil).Run,
		"no report":         pipeline.From(nil, upTo(1), pipeline.SkipFailed(nil)).Run,
		"no function":       pipeline.Host(pipeline.Host[int, int](p, "a", nil), "b", same).Run,
		"host on a device":  pipeline.Host(p, "a", same, pipeline.On(device.Host())).Run,
		"no devices":        pipeline.Device(p, "a", echo, pipeline.On()).Run,
		"a device no graph": pipeline.Device(p, "a", echo, pipeline.On(device.Host())).Run,
	} {
		if err := run(t.Context()); !errors.Is(err, graph.ErrInvalid) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
