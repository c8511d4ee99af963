package loops

import (
	"os"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/graph"
)

func TestEachKernelAgreesWithItsPeer(t *testing.T) {
	c, err := BuildC(t.Context())
	if err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err == nil {
		defer func() {
			if err := c.Close(); err != nil {
				t.Error(err)
			}
		}()
	}
	for _, k := range Kernels {
		row, err := k.Measure(t.Context(), Config{Side: 96, Rounds: 1, C: c})
		if compared := row.PeerNs > 0; err != nil || !compared && c != nil {
			t.Errorf("%s: got %+v, %v", k.Name, row, err)
		}
	}
}

func TestAKernelThatDisagreesIsAnError(t *testing.T) {
	wrong := Kernel{build: func(g *graph.Graph, side int) work {
		w := collatzWork(g, side)
		w.result = resultIn(buffer.New[int32](g, side*side/64))
		return w
	}}
	if _, err := wrong.Measure(t.Context(), Config{Side: 64, Rounds: 1}); err == nil {
		t.Error("zeros passed for the peer's results")
	}
}
