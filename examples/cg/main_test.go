package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
)

const (
	banner = "%%MatrixMarket matrix coordinate real general\n"
	good   = banner + "2 2 2\n1 1 2\n2 2 4\n"
)

// setUp moves to a directory that holds a matrix, and an earlier result.
func setUp(t *testing.T, matrix string) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := errors.Join(os.WriteFile("a.mtx", []byte(matrix), 0o600), os.WriteFile("x.mtx", []byte("old"), 0o600)); err != nil {
		t.Fatal(err)
	}
}

// wantResult checks the result, and that no temporary file is left beside it.
func wantResult(t *testing.T, want string) {
	t.Helper()
	got, readErr := os.ReadFile("x.mtx")
	files, err := os.ReadDir(".")
	if err = errors.Join(readErr, err); err != nil || string(got) != want || len(files) != 2 {
		t.Errorf("x.mtx holds %q, want %q, among %v (%v)", got, want, files, err)
	}
}

func cg(ctx context.Context, line string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	status = run(ctx, strings.Fields("-device host "+line), &out, &errs)
	return status, out.String(), errs.String()
}

func TestASolutionIsReportedAndSaved(t *testing.T) {
	setUp(t, good)
	status, stdout, stderr := cg(t.Context(), "-out x.mtx a.mtx")
	for _, want := range []string{"device:", "iterations:    1\n", "true residual: 0.00e+00", "time:", "left alive:    0\n"} {
		if status != 0 || stderr != "" || !strings.Contains(stdout, want) {
			t.Fatalf("status %d and no %q in:\n%s%s", status, want, stdout, stderr)
		}
	}
	wantResult(t, "%%MatrixMarket matrix array real general\n2 1\n0.5\n0.25\n")
}

func TestASolutionIsPackedIfItsNameSaysSo(t *testing.T) {
	setUp(t, good)
	_, _, stderr := cg(t.Context(), "-out x.mtx.gz a.mtx")
	packed, readErr := os.ReadFile("x.mtx.gz")
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(stderr, readErr, err)
	}
	if text, err := io.ReadAll(r); err != nil || !strings.HasSuffix(string(text), "0.5\n0.25\n") {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestAMatrixRoundedToFloat32IsSolvedWithANotice(t *testing.T) {
	setUp(t, banner+"2 2 4\n1 1 2.5\n2 2 4\n1 2 1.554587\n2 1 1.5545869\n")
	if status, _, stderr := cg(t.Context(), "a.mtx"); status != 0 || !strings.Contains(stderr, "symmetric only to within 3.2e-08") {
		t.Errorf("status %d: %s", status, stderr)
	}
}

func TestWithNoFileItSolvesAPoissonProblem(t *testing.T) {
	if status, stdout, stderr := cg(t.Context(), "-grid 5"); status != 0 || !strings.Contains(stdout, "125 rows, 725 non-zeros") {
		t.Errorf("status %d:\n%s%s", status, stdout, stderr)
	}
}

func TestAFailureNamesItsCauseAndKeepsTheOldResult(t *testing.T) {
	for _, c := range []struct{ matrix, args, want string }{
		{banner + "2 2 2\n1 1 2\n", "a.mtx", "a.mtx: the file is truncated"},
		{banner + "2 2 3\n1 1 2\n2 2 4\n1 2 1\n", "a.mtx", "not symmetric"},
		{banner + "2 2 2\n1 1 2\n2 2 -4\n", "a.mtx", "diagonal element (2, 2) is -4"},
		{banner + "2 2 4\n1 1 1\n2 2 1\n1 2 -1\n2 1 -1\n", "a.mtx", "no convergence"},
		{good, "-grid 9 -max-iterations 2", "no convergence in 2 iterations"},
		{good, "-grid 100000", "100000"},
		{good, "b.mtx", "b.mtx"},
		{good, "a.mtx -device gpu", "flags come first"},
		{good, "-device tpu a.mtx", "tpu"},
		{good, "-out a.mtx a.mtx", "the matrix itself"},
		{good, "-out nowhere/x.mtx a.mtx", "cannot write nowhere/x.mtx"},
		{good, "-out . a.mtx", "directory"},
	} {
		setUp(t, c.matrix)
		if status, _, stderr := cg(t.Context(), "-out x.mtx "+c.args); status == 0 || !strings.Contains(stderr, c.want) {
			t.Errorf("status %d and %q, want %q", status, stderr, c.want)
		}
		wantResult(t, "old")
	}
}

func TestAnInterruptLeavesNoHalfWrittenFile(t *testing.T) {
	setUp(t, good)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := writeFile(ctx, "x.mtx", func(w io.Writer) error {
		cancel()
		_, err := io.WriteString(w, "half")
		return err
	})
	if status, _, _ := cg(ctx, "-out x.mtx -grid 5"); status != 130 || !errors.Is(err, context.Canceled) {
		t.Errorf("status %d, and writing gave %v", status, err)
	}
	wantResult(t, "old")
}

func TestATrueResidualAboveTheToleranceIsNeverSilent(t *testing.T) {
	for residual, want := range map[float64][2]bool{9e-9: {false, false}, 3e-8: {true, false}, 0.1: {false, true}} {
		var stderr strings.Builder
		err := (&job{stderr: &stderr}).judge(9e-9, residual)
		if got := [2]bool{stderr.Len() > 0, err != nil}; got != want {
			t.Errorf("%g: printed %q and returned %v", residual, &stderr, err)
		}
	}
}
