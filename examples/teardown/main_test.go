package main

import (
	"strings"
	"testing"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/sluicetest"
)

func TestTheWorstOrderLeavesNothing(t *testing.T) {
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		sluicetest.HandWritten(t, d)
		var out strings.Builder
		if err := run(t.Context(), d, &out); err != nil || !strings.Contains(out.String(), "left alive: 0 ") {
			t.Fatalf("%v, after printing:\n%s", err, &out)
		}
	})
}

func TestAWrongAnswerIsNoticed(t *testing.T) {
	if newModelFile().check(0, make([]float32, dim)) == nil {
		t.Error("zeros passed for an answer")
	}
}
