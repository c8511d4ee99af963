package growth_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/tools/cover"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
)

const (
	module = "github.com/sluice/sluice/"
	// Ten times the work takes 14 times the steps if they grow as n log n, and 100 times as n².
	small, large, most = 200, 2000, 22
)

// counted leaves out the packages that poll, whose steps depend on timing.
var counted = []string{
	"buffer", "cleanup", "event", "graph", "queue", "stream", "internal/dag", "internal/deps", "internal/engine",
	"internal/fault", "internal/interval", "internal/mem", "internal/plan", "internal/port", "internal/region",
}

var size = flag.Int("size", 0, "the `n` with which TestProgram runs")

func TestTenTimesTheWorkTakesLittleMoreThanTenTimesTheSteps(t *testing.T) {
	st.Long(t)
	binary := filepath.Join(t.TempDir(), "counting.test")
	run(t, exec.CommandContext(t.Context(), "go", "test", "-c", "-o", binary,
		"-covermode=atomic", "-coverpkg="+module+strings.Join(counted, ","+module)))
	for name := range programs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			few, _ := steps(t, binary, name, small)
			many, busiest := steps(t, binary, name, large)
			if t.Logf("%d and %d steps", few, many); many > most*few {
				t.Errorf("%d steps for %d, and %d for %d, most of them at %s", few, small, many, large, busiest)
			}
		})
	}
}

func run(t *testing.T, command *exec.Cmd) {
	t.Helper()
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", command, err, out)
	}
}

// steps returns the statements that a program runs in a process of its own, and where it runs most.
func steps(t *testing.T, binary, name string, n int) (total int, busiest string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "profile")
	command := exec.CommandContext(t.Context(), binary,
		"-test.run=^TestProgram$/^"+regexp.QuoteMeta(name)+"$", "-test.coverprofile="+file, fmt.Sprint("-size=", n))
	command.Env = append(os.Environ(), "GOMAXPROCS=1") // so that nothing polls
	run(t, command)
	profiles, err := cover.ParseProfiles(file)
	if err != nil {
		t.Fatal(err)
	}
	highest := 0
	for _, p := range profiles {
		for _, b := range p.Blocks {
			if total += b.Count * b.NumStmt; b.Count > highest {
				highest, busiest = b.Count, fmt.Sprintf("%s:%d", p.FileName, b.StartLine)
			}
		}
	}
	if total < n {
		t.Fatalf("only %d steps were counted", total)
	}
	return total, busiest
}

// TestProgram is the child process. It runs a program on the host and on a device, with each
// way of keeping nodes.
func TestProgram(t *testing.T) {
	if *size == 0 {
		t.Skip("it needs -size")
	}
	for name, program := range programs {
		t.Run(name, func(t *testing.T) {
			strict, _ := st.Strict(t)
			for _, d := range []device.Device{device.Host(), strict} {
				for _, strategy := range []cleanup.Strategy{cleanup.AfterEnqueue(), cleanup.FinishedSubgraph()} {
					program(st.NewRig(t, d, graph.Cleanup(strategy), graph.Window(1<<20, 1<<40)), *size)
				}
			}
		})
	}
}
