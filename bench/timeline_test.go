package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTimelineCountsOnlyTransfersThatRunBesideACommand(t *testing.T) {
	trace, picture := filepath.Join(t.TempDir(), "trace.json"), filepath.Join(t.TempDir(), "trace.svg")
	err := os.WriteFile(trace, []byte(`[
		{"name":"process_name","ph":"M","pid":1,"args":{"name":"device 1: card (graph 7)"}},
		{"name":"thread_name","ph":"M","pid":1,"tid":2,"args":{"name":"lane 1"}},
		{"name":"thread_name","ph":"M","pid":1,"tid":3,"args":{"name":"uploads"}},
		{"name":"before","ph":"X","cat":"transfer","pid":1,"tid":3,"ts":0,"dur":1000},
		{"name":"blur","ph":"X","cat":"command","pid":1,"tid":2,"ts":1000,"dur":2000},
		{"name":"beside","ph":"X","cat":"transfer","pid":1,"tid":3,"ts":2000,"dur":2000}]`), 0o666)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	status := run(t.Context(), []string{"timeline", "-chart", picture, trace}, &out, &out)
	if want := "device 1: card: 1 of 2 transfers overlap a command\n"; status != 0 || out.String() != want {
		t.Errorf("status %d and %q, want %q", status, out.String(), want)
	}
	if svg, err := os.ReadFile(picture); err != nil || !strings.Contains(string(svg), ">blur<") {
		t.Errorf("the chart lacks the command: %v\n%s", err, svg)
	}
}
