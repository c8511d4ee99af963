package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/bench/internal/compare"
)

// asProgram makes the test binary act as bench, which "bench peers" runs again.
const asProgram = "BENCH_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) == "hung" {
		time.Sleep(time.Minute)
	}
	if os.Getenv(asProgram) != "" {
		main()
	}
	m.Run()
}

func bench(t *testing.T, args ...string) (status int, stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	status = run(t.Context(), args, &out, &errs)
	return status, out.String(), errs.String()
}

// lines runs a command that prints lines of JSON, each with some fields.
func lines(t *testing.T, fields string, args ...string) (rows []map[string]any) {
	t.Helper()
	status, stdout, stderr := bench(t, args...)
	if status != 0 || stdout == "" {
		t.Fatalf("%v: status %d: %s", args, status, stderr)
	}
	for line := range strings.Lines(stdout) {
		var row map[string]any
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			t.Fatal(err)
		}
		for field := range strings.FieldsSeq(fields) {
			if _, ok := row[field]; !ok {
				t.Errorf("%s lacks %s", line, field)
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func TestRunPrintsThePeersLine(t *testing.T) {
	row := lines(t, "peer workload ns_per_task peak_rss_mb ns_min ns_max allocs_per_task", "run", "-tasks", "100", "readers")[0]
	if row["ok"] != true || row["tasks"] != 65.0 {
		t.Errorf("got %v", row)
	}
}

func TestCleanupShowsWhichStrategyKeepsNodes(t *testing.T) {
	svg := filepath.Join(t.TempDir(), "chart.svg")
	rows := lines(t, "workload tasks ns_per_task peak_live_nodes", "cleanup", "-tasks", "1000", "-json", "-chart", svg)
	for _, row := range rows {
		if kept := row["peak_live_nodes"].(float64) >= 91; row["leaked"] != 0.0 || row["strategy"] == "finished-subgraph" && !kept {
			t.Errorf("got %v", row)
		}
	}
	if chart, err := os.ReadFile(svg); len(rows) != 12 || err != nil || !strings.Contains(string(chart), "finish-before-release") {
		t.Errorf("%d rows, and the chart %q (%v)", len(rows), chart, err)
	}
}

func TestLoopsDrawsEachKernelUnderItsPeer(t *testing.T) {
	svg := filepath.Join(t.TempDir(), "chart.svg")
	rows := lines(t, "ns peer_ns ratio", "loops", "-rounds", "1", "-side", "64", "-json", "-chart", svg, "transpose")
	if chart, err := os.ReadFile(svg); len(rows) != 1 || err != nil || !strings.Contains(string(chart), "Beside goroutines") {
		t.Errorf("got %v, and the chart %q (%v)", rows, chart, err)
	}
}

func TestEachSolverIsTimed(t *testing.T) {
	rows := lines(t, "ns speedup true_residual", "cg", "-grid", "6", "-json")
	if len(rows) != 3 || rows[0]["iterations"] != rows[1]["iterations"] || rows[0]["iterations"] != rows[2]["iterations"] {
		t.Errorf("got %v", rows)
	}
}

func TestPeersRunsItselfAndSkipsWhatIsMissing(t *testing.T) {
	t.Setenv(asProgram, "1")
	t.Setenv("PEERS_DIR", t.TempDir())
	t.Setenv("DPCPP_PREFIX", "")
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	replay, _ := compare.Find("replay")
	rows, err := measurePeers(t.Context(), compare.Config{Rounds: 1, Tasks: 100, Timeout: time.Minute, Log: t.Output()}, []compare.Section{replay})
	if err != nil || len(rows) != 4 {
		t.Fatalf("got %v, %v", rows, err)
	}
	for _, r := range rows {
		if r.Sluice <= 0 || r.Verdict != compare.Skipped || !strings.Contains(strings.Join(r.Notes, ""), "not built") {
			t.Errorf("got %+v", r)
		}
	}
}

func TestPeersGoesOnAfterARunThatHangs(t *testing.T) {
	t.Setenv(asProgram, "hung")
	status, stdout, _ := bench(t, "peers", "-timeout", "50ms", "fusion")
	if status != 1 || strings.Count(stdout, "failed\n") != 2 || !strings.Contains(stdout, "stopped after 50ms") {
		t.Errorf("status %d, and printed\n%s", status, stdout)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for line, want := range map[string]string{
		"":                         "usage",
		"walk":                     `unknown command "walk"`,
		"run":                      "missing",
		"run ring":                 `unknown workload "ring"`,
		"run chain -tasks 5":       "flags come first",
		"run -tasks -1 chain":      "-1 tasks",
		"run -device tpu chain":    "tpu",
		"run -replay reduce-small": "no replayed form",
		"run upload":               "another device",
		"cleanup -tasks 5":         "from 100",
		"kernels -side 100":        "multiple of 256",
		"loops fft":                `unknown kernel "fft"`,
		"cg no-such.mtx":           "no-such.mtx",
		"peers -timeout 0":         "must be positive",
		"run transfer":             "another device",
		"peers cloud":              `unknown section "cloud"`,
	} {
		if status, stdout, stderr := bench(t, strings.Fields(line)...); status == 0 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("bench %s: status %d, printed %q and %q", line, status, stdout, stderr)
		}
	}
}
