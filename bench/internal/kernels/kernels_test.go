package kernels

import (
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

func TestBothFormsOfEachKernelAgree(t *testing.T) {
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		sluicetest.HandWritten(t, d)
		if rows, err := Run(t.Context(), d, 64); err != nil || len(rows) != 3 {
			t.Fatalf("got %v, %v", rows, err)
		}
	})
}

func TestFormsThatDisagreeAreNotTimed(t *testing.T) {
	g := sluicetest.Graph(t)
	p, err := saxpyPair(g, 8)
	if err != nil {
		t.Fatal(err)
	}
	p.generated = func(out *vector) queue.Group { return buffer.Fill(out, 0) }
	if _, err := p.measure(t.Context(), g, device.Host()); err == nil {
		t.Error("zeros passed for saxpy")
	}
}
