package workload

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

func TestEveryWorkloadGivesTheSequentialAnswer(t *testing.T) {
	matrix := filepath.Join(t.TempDir(), "a.mtx")
	if err := os.WriteFile(matrix, []byte("%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 4\n2 1 1\n2 2 3\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		sluicetest.LongOn(t, d)
		elements, tasks := 1<<16, 130
		if sluicetest.IsFake(d) {
			elements, tasks = 1<<10, 65
		}
		for _, w := range All {
			host := d == device.Host()
			// metg takes seconds by design, and the others left out make thousands of buffers or launches.
			if strings.HasPrefix(w.Name, "metg") || host && (w.Name == "upload" || w.Name == "transfer") ||
				!host && (w.Name == "spread" || w.Name == "submitters") || sluicetest.IsFake(d) && w.Name == "ripple" {
				continue
			}
			for _, replay := range []bool{false, true} {
				if replay && !w.replayable {
					continue
				}
				r, err := w.Run(t.Context(), Config{Device: d, Tasks: min(w.tasks, tasks), Replay: replay, Matrix: matrix, elements: elements, side: 5})
				if err != nil || !r.OK {
					t.Errorf("%s, replay %v: %+v, %v", w.Name, replay, r, err)
				}
			}
		}
	})
}

func TestALostTaskIsNoticed(t *testing.T) {
	w := Workload{tasks: 100, measure: cells(chain, func(ctx context.Context, q *queue.Queue, j *job, cells []*cell) error {
		return eager(ctx, q, new(newJob(chain, j.tasks-1, stencilWidth, 0)), cells)
	})}
	if r, err := w.Run(t.Context(), Config{Device: device.Host()}); err != nil || r.OK {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestAWrongElementOrSumIsNoticed(t *testing.T) {
	for wrong := range 5 {
		var r runner
		data := make([]float32, 5)
		data[wrong] = 1
		if r.verify(data, func(int) float32 { return 0 }); !r.wrong {
			t.Errorf("element %d is not looked at", wrong)
		}
	}
	w := Workload{tasks: 1, measure: steps(func(y, sum *vector) queue.Group { return bySum(y.Slice(0, 900), sum) })}
	if r, err := w.Run(t.Context(), Config{Device: device.Host(), elements: 1000}); err != nil || r.OK {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestJobsAreThoseOfThePeers(t *testing.T) {
	for _, c := range []struct {
		job
		tasks int
		cells map[int]int64
	}{
		{newJob(spread, 1025, stencilWidth, 0), 1025, map[int]int64{0: 1 + 2, 1023: 1024 + 1}},
		{newJob(readers, 150, stencilWidth, 0), 130, map[int]int64{0: 1 + 2, 64: 65 + 2 + 3}},
		{newJob(stencil, 1, stencilWidth, 0), 16, map[int]int64{0: 1, 16: 1 + 1 + 2, 20: 4 + 5 + 6, 31: 15 + 16 + 16}},
		{newJob(stencil, 32, stencilWidth, 0), 32, map[int]int64{0: 4 + 4 + 6, 15: 45 + 47 + 47}},
	} {
		final := c.final()
		for cell, want := range c.cells {
			if got := final[cell*pad]; got != want || c.job.tasks != c.tasks {
				t.Errorf("%+v: cell %d is %d", c, cell, got)
			}
		}
	}
}

func TestTheSearchFindsTheGranularityWithinNinePercent(t *testing.T) {
	for _, overhead := range []float64{130, 2400, 300e3, 1e6} {
		p, err := search(func(ns float64) (point, error) { return point{taskNs: ns, efficiency: ns / (ns + overhead)}, nil })
		reachable := overhead <= 512e3
		if err != nil || p.efficient() != reachable || reachable && p.taskNs > overhead*math.Exp2(1.0/8) {
			t.Errorf("an overhead of %v ns gave %+v, %v", overhead, p, err)
		}
	}
}
