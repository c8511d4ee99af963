// Package gen is "sluice gen". For each Go file that holds kernels it makes a
// file with their constructors, their IR, and their portable Go.
package gen

import (
	"bytes"
	"errors"
	"fmt"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/gen/source"
	"github.com/sluice/sluice/internal/kir"
)

// A Change is what it takes to bring one generated file up to date.
type Change struct {
	Path string
	Text []byte // nil if the file has no kernels left, and must go
}

// Apply makes the change.
func (c Change) Apply() error {
	if c.Text == nil {
		return os.Remove(c.Path)
	}
	return os.WriteFile(c.Path, c.Text, 0o666)
}

// A Kernel is one that has been translated, with one choice of its type arguments.
type Kernel struct {
	*kir.Kernel
	Position token.Position
}

// A Report is what the generator has found, besides the changes.
type Report struct {
	Kernels []Kernel
	Notes   []string // on what it could not translate, but need not
}

// Plan returns the changes that the packages need. It writes
// nothing. Each line of the error is one fault, with its position relative to dir.
func Plan(dir string, patterns ...string) (_ []Change, none Report, _ error) {
	program, err := source.Load(dir, patterns...)
	if err != nil {
		return nil, none, err
	}
	g := &generator{Program: program, dir: dir, declared: make(map[string]names), batched: make(map[token.Pos]bool)}
	var wanted []Change
	for _, file := range program.Files {
		wanted = append(wanted, Change{outputPath(file.Path), g.generate(file)})
	}
	if g.faults != nil {
		return nil, none, g.report()
	}
	for _, dir := range program.Dirs {
		orphans, err := orphansIn(dir)
		if err != nil {
			return nil, none, err
		}
		wanted = append(wanted, orphans...)
	}
	changes, err := outdated(wanted)
	return changes, Report{g.kernels, g.notes}, err
}

// A generator holds what the files of one run have in common.
type generator struct {
	*source.Program
	dir      string
	kernels  []Kernel
	notes    []string
	faults   []*source.Error
	declared map[string]names   // at the top level of each package
	batched  map[token.Pos]bool // the operators that have been given CombineAll
}

// topLevel returns the names that are taken in a package.
func (g *generator) topLevel(pkg *types.Package) names {
	if g.declared[pkg.Path()] == nil {
		g.declared[pkg.Path()] = make(names)
	}
	taken := g.declared[pkg.Path()]
	for _, name := range pkg.Scope().Names() {
		taken[name] = true
	}
	return taken
}

// position returns a place in the source, with a path relative to the folder if it is inside that.
func (g *generator) position(pos token.Pos) token.Position {
	at := g.Fset.Position(pos)
	base, _ := filepath.Abs(g.dir) // without it, paths stay absolute
	if path, err := filepath.Rel(base, at.Filename); err == nil && filepath.IsLocal(path) {
		at.Filename = path
	}
	return at
}

func (g *generator) report() error {
	var lines []string
	for _, fault := range g.faults {
		if line := fmt.Sprintf("%v: %s", g.position(fault.Pos), fault.Text); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return errors.New(strings.Join(lines, "\n"))
}

// outputPath puts its mark after a dot, where the go command looks no further
// for the name of a system or an architecture.
func outputPath(path string) string {
	if stem, ok := strings.CutSuffix(path, "_test.go"); ok {
		return stem + ".sluice_test.go"
	}
	return strings.TrimSuffix(path, ".go") + ".sluice.go"
}

// orphansIn returns the removal of each output whose source is gone.
func orphansIn(dir string) ([]Change, error) {
	entries, err := os.ReadDir(dir)
	var orphans []Change
	for _, e := range entries {
		input := strings.Replace(e.Name(), ".sluice", "", 1)
		if outputPath(input) == e.Name() && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == input }) {
			orphans = append(orphans, Change{Path: filepath.Join(dir, e.Name())})
		}
	}
	return orphans, err
}

// outdated returns the changes that would make a difference. It leaves alone any
// file that is not ours.
func outdated(wanted []Change) (changes []Change, _ error) {
	for _, c := range wanted {
		old, err := os.ReadFile(c.Path)
		switch {
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return nil, err
		case len(old) > 0 && !source.IsGenerated(old):
			if c.Text != nil {
				return nil, fmt.Errorf("%s was not written by sluice gen: move it out of the way", c.Path)
			}
		case !bytes.Equal(bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n")), c.Text):
			changes = append(changes, c)
		}
	}
	return changes, nil
}
