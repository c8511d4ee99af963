// Package sluicetest gives tests their devices, and graphs that must end clean.
package sluicetest

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver/strict"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/queue"
)

// Strict returns a new strict device, and its controls. When the test ends, any
// violation or leak on it fails the test.
func Strict(t testing.TB, options ...strict.Option) (device.Device, *strict.Device) {
	t.Helper()
	d := strict.New(options...)
	t.Cleanup(func() {
		if err := d.Check(); err != nil {
			t.Errorf("strict driver: %v", err)
		}
	})
	return device.Device(port.NewDevice(d)), d
}

// openCL keeps a context open on each device. PoCL reads its library of built-in functions again
// after its last context is released, which would cost each test more than a second.
var openCL = sync.OnceValues(func() ([]device.Device, error) {
	devices, err := device.OpenCL()
	for _, d := range devices {
		keepOpen(d)
	}
	return devices, err
})

func keepOpen(d device.Device) {
	drv, _ := port.Device(d).Driver()
	if _, err := drv.Open(); err != nil {
		panic(fmt.Errorf("%v does not open: %w", d, err))
	}
}

// OpenCL returns the OpenCL devices. It is a failure for there to be none in CI.
func OpenCL(t testing.TB) []device.Device {
	t.Helper()
	devices, err := openCL()
	if err != nil && os.Getenv("CI") != "" {
		t.Fatalf("CI needs OpenCL: %v", err)
	}
	return slices.Clone(devices)
}

// Devices returns the host, a new strict device, every OpenCL device, and [CUDA].
func Devices(t testing.TB) []device.Device {
	t.Helper()
	d, _ := Strict(t)
	return append(append([]device.Device{device.Host(), d}, OpenCL(t)...), CUDA(t))
}

// Each runs a subtest for each of [Devices].
func Each(t *testing.T, test func(*testing.T, device.Device)) {
	t.Helper()
	t.Run("host", func(t *testing.T) { test(t, device.Host()) })
	t.Run("strict", func(t *testing.T) {
		d, _ := Strict(t)
		test(t, d)
	})
	for i, d := range OpenCL(t) {
		t.Run(fmt.Sprint(d.Info().Kind, i), func(t *testing.T) { test(t, d) })
	}
	t.Run("cuda", func(t *testing.T) { test(t, CUDA(t)) })
}

// EachOpenCL runs a subtest for each OpenCL device, and skips if there is none.
func EachOpenCL(t *testing.T, test func(*testing.T, device.Device)) {
	t.Helper()
	devices := OpenCL(t)
	if len(devices) == 0 {
		t.Skip("no OpenCL device")
	}
	for i, d := range devices {
		t.Run(fmt.Sprint(d.Info().Kind, i), func(t *testing.T) { test(t, d) })
	}
}

// Graph returns a graph that is closed when the test ends. An error from that, or
// anything left alive, fails the test.
func Graph(t testing.TB, options ...graph.Option) *graph.Graph {
	t.Helper()
	g := graph.New(options...)
	t.Cleanup(func() {
		if err := g.Close(); err != nil {
			t.Errorf("closing the graph: %v", err)
		}
		if stats := g.Stats(); stats.Live() != 0 {
			t.Errorf("left alive after close: %+v", stats)
		}
	})
	return g
}

// Queue returns a new queue, or ends the test.
func Queue(t testing.TB, g *graph.Graph, d device.Device, options ...queue.Option) *queue.Queue {
	t.Helper()
	q, err := queue.New(g, d, options...)
	if err != nil {
		t.Fatal(err)
	}
	return q
}

// Submit submits groups in order, or ends the test.
func Submit(t testing.TB, q *queue.Queue, groups ...queue.Group) {
	t.Helper()
	for _, group := range groups {
		if err := q.Submit(group); err != nil {
			t.Fatal(err)
		}
	}
}
