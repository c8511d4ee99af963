package gen_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/gen"
)

// newModule returns the folder of a user's module that requires this checkout.
func newModule(t *testing.T, files map[string]string) string {
	t.Helper()
	return newModuleAt(t, "example.com/user", files)
}

const self = "github.com/sluice/sluice"

func newModuleAt(t *testing.T, path string, files map[string]string) string {
	t.Helper()
	if _, err := exec.LookPath("go"); err != nil && os.Getenv("CI") == "" {
		t.Skip("the go command is missing")
	}
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	mod := strings.Replace(read(t, root, "go.mod"), "module "+self, "module "+path, 1)
	write(t, dir, "go.mod", mod+"\nrequire "+self+" v0.0.0\n\nreplace "+self+" => "+strconv.Quote(root)+"\n")
	write(t, dir, "go.sum", read(t, root, "go.sum"))
	for name, text := range files {
		write(t, dir, name, text)
	}
	return dir
}

func read(t *testing.T, dir, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}

// generate does what "sluice gen ./..." does, and returns the files that changed.
func generate(t *testing.T, dir string) (changed []string) {
	t.Helper()
	changes, _, err := gen.Plan(dir, "./...")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range changes {
		if err := c.Apply(); err != nil {
			t.Fatal(err)
		}
		changed = append(changed, filepath.Base(c.Path))
	}
	return changed
}

func goCommand(t *testing.T, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	return string(out), err
}
