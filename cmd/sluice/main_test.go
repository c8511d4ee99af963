package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/sluicetest"
)

// expect runs a command line, and checks its status and a part of its output.
func expect(t *testing.T, line string, status int, text string) {
	t.Helper()
	var out strings.Builder
	if got := run(strings.Fields(line), &out, &out); got != status || !strings.Contains(out.String(), text) {
		t.Errorf("sluice %s gave status %d, want %d and %q in:\n%s", line, got, status, text, &out)
	}
}

func TestABadCommandLineGetsTheUsage(t *testing.T) {
	for _, line := range []string{"", "generate", "devices all", "gen -force", "gen . -check"} {
		expect(t, line, 2, usage)
	}
	expect(t, "gen -h", 0, usage)
}

func TestDevicesListsEveryDevice(t *testing.T) {
	t.Setenv("SLUICE_DEVICE", "host")
	expect(t, "devices", 0, "device.Best() is host, and device.Fastest() is host.")
	if d, err := device.Find("cuda"); err == nil {
		expect(t, "devices", 0, d.String())
	} else {
		expect(t, "devices", 0, "No CUDA: ")
	}
	others := sluicetest.OpenCL(t)
	for _, d := range others {
		expect(t, "devices", 0, d.Info().Name)
	}
	if len(others) == 0 {
		expect(t, "devices", 0, "No OpenCL: ")
	}
	t.Setenv("SLUICE_DEVICE", "abacus")
	expect(t, "devices", 1, "SLUICE_DEVICE: device not found")
}

func TestCheckReportsAStaleFileAndLeavesIt(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil && os.Getenv("CI") == "" {
		t.Skip("the go command is missing")
	}
	t.Chdir(t.TempDir())
	write := func(name, text string) {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	write("go.mod", "module example.com/user\n\ngo 1.26\n")
	write("k.go", "package user\n\n//sluice:kernel\nfunc k(n int8) { n++ }\n")
	expect(t, "gen -check", 1, "k.sluice.go is out of date")
	expect(t, "gen", 0, "")
	expect(t, "gen -check ./...", 0, "")
	write("k.go", "package user\n\n//sluice:kernel\nfunc k(n int8) { n-- }\n")
	expect(t, "gen -check", 1, "k.sluice.go is out of date")
	expect(t, "gen -check", 1, "k.sluice.go is out of date")
	write("k.go", "package user\n\n//sluice:kernel\nfunc k(n int8) { println(n) }\n")
	expect(t, "gen", 1, "k.go:4:18: println is not supported in a kernel: add a stream.Printer parameter")
}
