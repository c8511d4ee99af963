package main

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/sluicetest"
)

func TestEveryDeviceAndTileGivesTheFactor(t *testing.T) {
	const n = 70
	a := covariance(n, 1)
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		for _, tile := range []int{9, 32, n} {
			u := slices.Clone(a)
			if _, err := factorOn(t.Context(), d, u, n, tile); err != nil {
				t.Fatal(err)
			}
			if r := residual(a, u, n); !(r < 1e-6) {
				t.Errorf("tiles of %d leave a residual of %g", tile, r)
			}
		}
	})
	if r := residual(a, a, n); r < 1 {
		t.Errorf("the matrix passes for its own factor, with a residual of %g", r)
	}
}

func TestAnIndefiniteMatrixIsOneErrorThatNamesTheRow(t *testing.T) {
	const n = 70
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		a := covariance(n, 1)
		a[40*n+40] = -1
		_, err := factorOn(t.Context(), d, a, n, 16)
		if !errors.Is(err, errNotPositiveDefinite) || strings.Count(err.Error(), "row 40") != 1 || strings.Contains(err.Error(), "panic") {
			t.Errorf("got %v", err)
		}
	})
}

func TestTheCommandLine(t *testing.T) {
	for args, want := range map[string]struct {
		status int
		words  string
	}{
		"-n 100 -tile 50":  {0, "4 tasks on host"},
		"-n 3":             {0, "1 tasks"},
		"-n 100 -shift -1": {1, "not positive definite"},
		"-n 0":             {2, "-n is 0"},
		"-tile 0":          {2, "-tile is 0"},
		"matrix.mtx":       {2, "only flags"},
		"-device abacus":   {1, "abacus"},
	} {
		var out bytes.Buffer
		if status := command(t.Context(), strings.Fields(args), &out, &out); status != want.status || !strings.Contains(out.String(), want.words) {
			t.Errorf("%s: status %d and %q, want %+v", args, status, out.String(), want)
		}
	}
}
