package sluicetest

import (
	"os"
	"testing"

	"github.com/sluice/sluice/device"
)

// Long skips a test that takes many seconds, unless SLUICE_LONG is set, as it is in CI.
func Long(t testing.TB) {
	t.Helper()
	if os.Getenv("SLUICE_LONG") == "" {
		t.Skip("needs SLUICE_LONG=1")
	}
}

// LongOn is [Long] for a test that is slow only where kernels are interpreted, or compiled for an OpenCL processor.
func LongOn(t testing.TB, d device.Device) {
	t.Helper()
	if IsFake(d) || d.Info().Kind == device.KindCPU {
		Long(t)
	}
}
