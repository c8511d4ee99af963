package gen_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/emit/clc"
	"github.com/sluice/sluice/internal/gen"
	"github.com/sluice/sluice/internal/sluicetest"
)

const userKernels = `//go:build !plan9

package user

import (
	. "math"

	"example.com/user/shapes"
	k "github.com/sluice/sluice/kernel"
)

//sluice:kernel S=shapes.Circle
func area[S interface{ Area() float64 }](i k.Index, circles k.In[S], out k.Out[float64]) {
	out[i+shapes.First] = Floor(circles[i].Area())
}

type point struct{ x int }

//sluice:kernel
func hide(_ k.Index2, point point, points k.Out[point], int, unused uint8) {
	int, more := 1, 2
	points[more+len(points)].x = point.x >> int
	unused = 1
}

//sluice:kernel
func größe(k.Index, float32) {}

var _ = Hide // not declared until the generator has run
`

const userShapes = `package shapes

import "math"

const First = 0

type Circle struct{ r float64 }

func (c Circle) Area() float64 { return math.Pi * c.r * c.r }
`

func TestGeneratedFilesFollowTheirSources(t *testing.T) {
	sluicetest.Long(t)
	dir := newModule(t, map[string]string{"a.go": userKernels, "shapes/shapes.go": userShapes})
	expect := func(when string, want ...string) {
		t.Helper()
		if got := generate(t, dir); !slices.Equal(got, want) {
			t.Fatalf("%s, %v changed, want %v", when, got, want)
		}
	}
	expect("at first", "a.sluice.go")
	if out, err := goCommand(t, dir, "build", "."); err != nil {
		t.Fatalf("the output does not build: %s", out)
	}
	if text := read(t, dir, "a.sluice.go"); !strings.Contains(text, "//go:build !plan9\n") {
		t.Errorf("the build constraint is missing from:\n%s", text)
	}
	if out, err := goCommand(t, dir, "list", "-deps", "."); err != nil || strings.Contains(out, "golang.org/x/tools") {
		t.Errorf("the user's program links the generator's dependencies: %v\n%s", err, out)
	}
	expect("with nothing edited")

	write(t, dir, "shapes/shapes.go", strings.Replace(userShapes, "math.Pi", "math.E", 1))
	expect("after an edit to a helper", "a.sluice.go")

	write(t, dir, "a.go", strings.Replace(userKernels, "out k.Out", "out k.InOut", 1))
	if out, err := goCommand(t, dir, "build", "."); err == nil || !strings.Contains(out, "a.sluice.go") {
		t.Errorf("a stale file builds with a changed signature: %s", out)
	}
	write(t, dir, "a.sluice.go", read(t, dir, "a.sluice.go")+"<<<<<<< a conflict")
	expect("over a file that does not parse", "a.sluice.go")

	if err := os.Rename(filepath.Join(dir, "a.go"), filepath.Join(dir, "b_test.go")); err != nil {
		t.Fatal(err)
	}
	expect("after a rename", "b.sluice_test.go", "a.sluice.go")
	if _, err := os.Stat(filepath.Join(dir, "a.sluice.go")); err == nil {
		t.Error("the output of a removed file is still there")
	}

	write(t, dir, "b.sluice_test.go", "package user // mine\n")
	if _, _, err := gen.Plan(dir, "."); err == nil || !strings.Contains(err.Error(), "not written by sluice gen") {
		t.Errorf("over a file of the user's, got %v", err)
	}
}

func TestALongSwitchIsNotNestedDeeperThanCAllows(t *testing.T) {
	t.Parallel()
	cases := ""
	for i := range 300 {
		cases += fmt.Sprintf("case %d: y[i] = x[i] / %d\n", i, i+1)
	}
	_, report, err := gen.Plan(newModule(t, map[string]string{"k.go": head + body("switch y[i] {"+cases+"}")}), ".")
	if err != nil {
		t.Fatal(err)
	}
	if strings.Contains(clc.Print(report.Kernels[0].Kernel, clc.Options{}).Source, strings.Repeat("\t", 127)) {
		t.Error("the OpenCL C has 127 levels of blocks")
	}
}

func TestBrokenPackagesAreReported(t *testing.T) {
	dir := newModule(t, map[string]string{"a.go": "package user\nfunc f( {}\n"})
	for pattern, want := range map[string]string{".": "a.go:2:9", "./missing": "missing"} {
		if _, _, err := gen.Plan(dir, pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("for %s, got %v, want %q in it", pattern, err, want)
		}
	}
}
