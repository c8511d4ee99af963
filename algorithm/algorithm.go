// Package algorithm has ready-made commands that sort, select and compact the elements of
// buffers, on any device.
//
// Numbers are ordered as [cmp.Compare] orders them: NaNs come first and equal each other, and
// -0 equals +0. Equal elements keep their order, and every element keeps its bits, so all
// devices give the same result.
//
// Each command takes its scratch from the graph's pool, and returns it on completion. Lengths
// that do not match and arguments that overlap are errors at submit.
package algorithm

import (
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/queue"
)

//go:generate go run github.com/sluice/sluice/cmd/sluice gen

// isProcessor reports whether a device has a few fast threads, where a GPU has many slow ones.
func isProcessor(device *driver.Info) bool {
	return device.Kind == driver.Host || device.Kind == driver.CPU
}

// longItems returns a range of items that each have much to do. An OpenCL processor runs a whole
// work-group on one core, so there each of them is a group.
func longItems(device *driver.Info, n int) queue.Range {
	if device.Kind == driver.CPU {
		return queue.Range1(n).InGroups(1)
	}
	return queue.Range1(n)
}
