package main

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/sluicetest"
)

func TestHostOnlyGivesAStaticProgram(t *testing.T) {
	sluicetest.Long(t)
	if _, err := exec.LookPath("go"); err != nil && os.Getenv("CI") == "" {
		t.Skip("the go command is missing")
	}
	program := filepath.Join(t.TempDir(), "hello")
	t.Setenv("CGO_ENABLED", "0")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-tags", "hostonly", "-o", program).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	file, err := elf.Open(program)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close() //nolint:errcheck // nothing was written
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the program needs a dynamic loader")
	}
	for name, want := range map[string]string{"": "[60]", "cuda": "hostonly", "opencl": "hostonly"} {
		run := exec.CommandContext(t.Context(), program)
		run.Env = []string{"SLUICE_DEVICE=" + name}
		if out, _ := run.CombinedOutput(); !strings.Contains(string(out), want) {
			t.Errorf("with SLUICE_DEVICE=%s it printed %q, want %q", name, out, want)
		}
	}
}
