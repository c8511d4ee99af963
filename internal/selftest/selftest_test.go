package selftest

import (
	"strings"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver/cuda/fake"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
)

// The tests of cmd/sluice cover the devices that are installed.
func TestCUDAPasses(t *testing.T) {
	d := sluicetest.FakeCUDA(t, fake.New())
	for _, test := range Tests {
		if err := test.Run(d); err != nil {
			t.Errorf("%s: %v", test.Name, err)
		}
	}
}

func TestAWrongElementIsNamed(t *testing.T) {
	wrong := Test{body: func(g *graph.Graph, q *queue.Queue) error {
		x := buffer.From(g, count(5))
		return expect(q, x, count(5), buffer.Fill(x.Slice(3, 4), 9))
	}}
	if err := wrong.Run(device.Host()); err == nil || !strings.Contains(err.Error(), "element 3 of 5 is 9, want 3") {
		t.Errorf("got %v", err)
	}
}
