package solver

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/example/sparse"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

// banded returns the problem of a matrix with one value on its diagonal, and
// another beside it.
func banded(t *testing.T, n int, diagonal, beside float64) *Problem {
	t.Helper()
	var text strings.Builder
	fmt.Fprintln(&text, "%%MatrixMarket matrix coordinate real symmetric\n", n, n, 2*n-1)
	for i := 1; i <= n; i++ {
		if fmt.Fprintln(&text, i, i, diagonal); i < n {
			fmt.Fprintln(&text, i+1, i, beside)
		}
	}
	a, err := sparse.Read(strings.NewReader(text.String()))
	if err != nil {
		t.Fatal(err)
	}
	p, err := NewProblem(a)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func newQueue(t *testing.T, d device.Device) *queue.Queue {
	t.Helper()
	if !d.Info().Float64 {
		t.Skip("the device has no float64")
	}
	return sluicetest.Queue(t, sluicetest.Graph(t), d)
}

func TestEveryDeviceStopsAtTheExactIteration(t *testing.T) {
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		q := newQueue(t, d)
		// The second difference of a parabola is constant, and each iteration gets
		// one more element right from both ends.
		const n = 100
		got, err := banded(t, n, 2, -1).Solve(t.Context(), q, nil)
		if err != nil || got.Iterations != n/2 {
			t.Fatalf("%d iterations: %v", got.Iterations, err)
		}
		for i, x := range got.X {
			if want := float64((i+1)*(n-i)) / 2; !(math.Abs(x-want) < 1e-6) {
				t.Fatalf("x[%d] is %v, want %v", i, x, want)
			}
		}

		// Here the residual is exactly zero while most of a batch is yet to run.
		p := banded(t, n, 4, 0)
		if got, err = p.Solve(t.Context(), q, nil); err != nil || got.Iterations != 1 || p.Residual(got.X) != 0 {
			t.Errorf("a diagonal matrix gave %v, %v", got, err)
		}

		limited := banded(t, n, 2, -1)
		limited.MaxIterations = batch + 3
		for want, p := range map[string]*Problem{
			"not positive definite": banded(t, n, 1, -3),
			"overflowed":            banded(t, n, 1e-308, 0),
			"in 19 iterations":      limited,
		} {
			if _, err := p.Solve(t.Context(), q, nil); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})
}

func TestTheSequentialSolverAgrees(t *testing.T) {
	a, err := sparse.Poisson(20)
	if err != nil {
		t.Fatal(err)
	}
	p, err := NewProblem(a)
	if err != nil {
		t.Fatal(err)
	}
	want, plainErr := p.SolveInGo(t.Context(), 3)
	got, err := p.Solve(t.Context(), newQueue(t, device.Host()), nil)
	if err := errors.Join(plainErr, err); err != nil {
		t.Fatal(err)
	}
	if got.Iterations != want.Iterations || !(max(p.Residual(got.X), p.Residual(want.X)) <= Tolerance) {
		t.Errorf("got %+v, want %+v", got.Progress, want.Progress)
	}
}

func TestCancellingStopsAfterTheBatch(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last Progress
	_, err := banded(t, 100, 2, -1).Solve(ctx, newQueue(t, device.Host()), func(p Progress) {
		last = p
		cancel()
	})
	if !errors.Is(err, context.Canceled) || last.Iterations != batch {
		t.Errorf("got %v after %+v", err, last)
	}
}

func BenchmarkPoisson(b *testing.B) {
	a, err := sparse.Poisson(60)
	if err != nil {
		b.Fatal(err)
	}
	p, err := NewProblem(a)
	if err != nil {
		b.Fatal(err)
	}
	q := sluicetest.Queue(b, sluicetest.Graph(b), device.Host())
	for b.Loop() {
		if _, err := p.Solve(b.Context(), q, nil); err != nil {
			b.Fatal(err)
		}
	}
}
