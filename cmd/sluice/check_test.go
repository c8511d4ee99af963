package main

import (
	"os"
	"testing"

	"github.com/sluice/sluice/internal/sluicetest"
)

// These name the task at which a child of the tests dies, as it would in a driver.
const (
	crashVariable = "SLUICE_TEST_CRASH"
	exitVariable  = "SLUICE_TEST_EXIT"
)

func TestMain(m *testing.M) {
	switch os.Getenv(childVariable) {
	case "":
		m.Run()
	case os.Getenv(crashVariable):
		panic("a driver's crash")
	case os.Getenv(exitVariable):
		os.Exit(0)
	default:
		main()
	}
}

func TestEveryDevicePassesTheCheck(t *testing.T) {
	last := "host"
	for _, d := range sluicetest.OpenCL(t) {
		last = d.Info().Version
	}
	expect(t, "devices -check", 0, last)
}

func TestACrashDuringTheCheckIsReported(t *testing.T) {
	t.Setenv("SLUICE_OPENCL_LIBRARY", "none")
	t.Setenv(crashVariable, "0")
	expect(t, "devices -check", 1, "This device FAILED: exit status 2")
	t.Setenv(crashVariable, counting)
	expect(t, "devices -check", 1, "listing the devices: exit status 2")
}

func TestTheCheckDoesNotTakeSilenceForSuccess(t *testing.T) {
	t.Setenv("SLUICE_OPENCL_LIBRARY", "none")
	expect(t, "devices -check", 0, "No OpenCL: ")
	t.Setenv(exitVariable, "0")
	expect(t, "devices -check", 1, "This device FAILED: its driver ended the process")
}
