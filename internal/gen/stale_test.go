package gen_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/sluicetest"
)

var staleModule = map[string]string{
	"main.go": `package main

import (
	"context"
	"fmt"

	"example.com/user/units"
	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

// fill fills a buffer, by a cunning method.
//
//sluice:kernel group=width
func fill(g kernel.Group, out kernel.Overwrite[cell]) {
	for i := range g.Items() {
		out[g.ID*g.Size+i] = cell(units.Scale(min(offset + 1, 9)) + outer{}.shift()) // the cunning
	}
}

func run() ([]cell, error) {
	g := graph.New()
	defer g.Close()
	q, _ := queue.New(g, device.Host())
	out := buffer.New[cell](g, 8)
	if err := q.Submit(Fill(1, out)); err != nil {
		return nil, err
	}
	return out.Load(context.Background())
}

func main() { fmt.Println(run()) }
`,
	"sizes.go":       "package main\n\nconst width = 8\n\nconst offset = 2\n\ntype cell int32\n\nconst unused = 1\n",
	"shift.go":       "package main\n\ntype outer struct{ inner }\n\ntype inner int\n\nfunc (inner) shift() int { return 0 }\n",
	"units/units.go": "package units\n\nvar factors = []int{10}\n\nfunc Scale(x int) int { return factors[0] * x }\n",
	"main_test.go":   "package main\n\nimport \"testing\"\n\nfunc TestRun(t *testing.T) {\n\tif _, err := run(); err != nil {\n\t\tt.Fatal(err)\n\t}\n}\n",
}

const (
	fresh = "[30 30 30 30 30 30 30 30] <nil>\n"
	stale = "has changed: run go generate"
)

func TestAnEditIsAnErrorUnderTheGoCommand(t *testing.T) {
	sluicetest.Long(t)
	t.Parallel()
	dir := newModule(t, staleModule)
	generate(t, dir)
	run, again := []string{"run", "."}, []string(nil)
	// To link each version would take seconds, and the program reads its source when it starts.
	out, err := goCommand(t, dir, "run", "-work", "-exec=echo", ".")
	work, program, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(out, "WORK=")), "\n")
	if err != nil {
		t.Fatal(out)
	}
	t.Cleanup(func() { _ = os.RemoveAll(work) })
	for _, c := range []struct {
		file, old, with string
		command         []string
		want            string
	}{
		{"main.go", "// the cunning", "\n\n// a comment", again, fresh},
		{"sizes.go", "unused = 1", "unused = 2", again, fresh},
		{"main.go", "offset + 1", "offset + 2", run, "main.sluice.go is out of date, since " + filepath.Join(dir, "main.go") + " " + stale},
		{"main.go", "offset + 1", "offset + 2", run, stale}, // from the go command's cache
		{"sizes.go", "offset = 2", "offset = 3", again, stale},
		{"sizes.go", "width = 8", "width = 4", again, stale},
		{"sizes.go", "cell int32", "cell float32", again, stale},
		{"sizes.go", "const unused = 1", "func min(a, b int) int { return b }", again, stale},
		{"sizes.go", "const unused = 1", "func (outer) shift() int { return 1 }", again, stale},
		{"units/units.go", "* x", "+ x", again, stale},
		{"units/units.go", "{10}", "{11}", again, stale},
		{"main.go", "", "", []string{"test", "."}, "ok"},
		{"main.go", "group=width", "group=4", []string{"test", "."}, stale}, // though the binary is the same
	} {
		write(t, dir, c.file, strings.Replace(staleModule[c.file], c.old, c.with, 1))
		command := exec.CommandContext(t.Context(), program)
		if c.command != nil {
			command = exec.CommandContext(t.Context(), "go", c.command...)
		}
		command.Dir = dir
		if out, _ := command.CombinedOutput(); !strings.Contains(string(out), c.want) {
			t.Errorf("with %q, %v printed %q, want %q", c.with, command, out, c.want)
		}
		write(t, dir, c.file, staleModule[c.file])
	}
}

func TestABuiltProgramNeitherNeedsNorHoldsItsSource(t *testing.T) {
	sluicetest.Long(t)
	t.Parallel()
	dir, program := newModule(t, staleModule), filepath.Join(t.TempDir(), "program.exe")
	generate(t, dir)
	if out, err := goCommand(t, dir, "build", "-o", program); err != nil {
		t.Fatal(out)
	}
	if binary := read(t, "", program); strings.Contains(binary, "cunning") || strings.Contains(binary, "offset + 1") {
		t.Error("the program holds some of its source")
	}
	if text := read(t, dir, "main.sluice.go"); !strings.Contains(text, "// Fill fills a buffer, by a cunning method.\n//\n// Fill returns a command") {
		t.Errorf("the constructor lacks the kernel's comment:\n%s", text)
	}
	for _, change := range []func() error{
		func() error { return os.WriteFile(filepath.Join(dir, "sizes.go"), []byte("package main\n"), 0o666) },
		func() error { return os.RemoveAll(dir) },
	} {
		if err := change(); err != nil {
			t.Fatal(err)
		}
		if out, err := exec.CommandContext(t.Context(), program).CombinedOutput(); string(out) != fresh {
			t.Errorf("got %q, %v", out, err)
		}
	}
}

const summing = `package main

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

type pair struct{ used, spare int }

type op struct{}

func (op) Identity() int { return 0 }; func (op) Combine(a, b int) int { return a + b }

//sluice:kernel
func sum(i kernel.Index, p pair, all *reduction.Var[int, op], halves *reduction.Array[int, op]) {
	all.Combine(p.used)
	halves.Combine(i%2, p.used)
}

func main() {
	g := graph.New()
	q, _ := queue.New(g, device.Host())
	out := buffer.New[int](g, 3)
	fmt.Print(q.Submit(Sum(1e6, pair{used: 1}, out.Slice(0, 1), out.Slice(1, 3))))
	fmt.Print(out.Load(context.Background()))
}
`

func TestABuiltProgramNeverMixesTwoVersions(t *testing.T) {
	sluicetest.Long(t)
	t.Parallel()
	dir, program := newModule(t, map[string]string{"main.go": summing}), filepath.Join(t.TempDir(), "program.exe")
	generate(t, dir)
	for _, c := range []struct{ old, with, want string }{
		{"0 }; func (op) Combine(a, b int) int { return a + b", "1 }; func (op) Combine(a, b int) int { return a * b", "[1000000 500000 500000]"},
		{"used, spare", "spare, used", "run go generate"},
	} {
		write(t, dir, "main.go", strings.Replace(summing, c.old, c.with, 1))
		if out, err := goCommand(t, dir, "build", "-o", program); err != nil {
			t.Fatal(out)
		}
		if out, err := exec.CommandContext(t.Context(), program).CombinedOutput(); !strings.Contains(string(out), c.want) {
			t.Errorf("with %q, got %q, %v", c.with, out, err)
		}
	}
}
