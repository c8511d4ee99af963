package stream_test

import (
	"math"

	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/stream"
)

// These are the kernels of stream_test.go again, for a device that takes no OpenCL C.

//go:generate go tool sluice gen

//sluice:kernel
func linesInGo(i kernel.Index, out stream.Printer) {
	out.Println(i, 0)
	out.Println(i, 1)
}

//sluice:kernel
func kindsInGo(_ kernel.Index, out stream.Printer) {
	out.Print("100%d\x00!", math.MinInt64, " ", uint64(math.MaxUint64), " ", float32(0.1), " ", math.Inf(-1), " ", true)
}

//sluice:kernel
func lengthyInGo(_ kernel.Index, out stream.Printer) {
	out.Print(1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1)
	out.Print("short")
}
