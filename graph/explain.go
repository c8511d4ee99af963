package graph

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
)

// explain names a node, and what in the end it is waiting for.
func explain(target ref) string {
	blocker := target.Blocker()
	var replayed *recording
	blocker.Inspect(func(n *node) { replayed = n.replays })
	if replayed != nil {
		blocker = replayed.unfinished(blocker)
	}
	name, state := inspect(blocker)
	var command bool
	if target.Inspect(func(n *node) { command = n.kind != kindChore }); command && blocker != target {
		return fmt.Sprintf("%s, which is behind %s, which %s", describe(target), name, state)
	}
	return fmt.Sprintf("%s, which %s", name, state)
}

func describe(r ref) string {
	name, _ := inspect(r)
	return name
}

// inspect names a node, and says what it is doing if it waits for no other.
func inspect(r ref) (name, state string) {
	name, state = "earlier work", "has just ended"
	r.Inspect(func(n *node) {
		if n.chore != nil {
			name, state = n.chore.describe()
		}
		if n.kind == kindChore {
			return
		}
		name = fmt.Sprintf("command %q on %q%s", n.name, n.queue.name, at(n.trace.callSite()))
		switch {
		case n.printing.Load():
			state = "is writing its stream"
		case n.Waiting() && n.kind != kindReplay:
			state = "is waiting for the upload or download of its data"
		case n.kind == kindDevice:
			state = "is with " + n.queue.device.Info.Name
		default:
			state = "is running, or is next to run"
		}
	})
	return name, state
}

// at words a call site, if there is one.
func at(site string) string {
	if site == "" {
		return ""
	}
	return " (made at " + site + ")"
}

// callSite returns the line at which the program called into Sluice, if it is being debugged.
func (s *scheduler) callSite() string {
	if !s.config.debug {
		return ""
	}
	module := strings.TrimSuffix(reflect.TypeFor[Graph]().PkgPath(), "graph")
	var pcs [24]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])])
	for {
		frame, more := frames.Next()
		pkg, _, _ := strings.Cut(strings.TrimPrefix(frame.Function, module), ".")
		ours := strings.HasPrefix(frame.Function, module) && (pkg == "graph" || pkg == "queue" || pkg == "buffer")
		if !ours || !more || strings.HasSuffix(frame.File, "_test.go") {
			return fmt.Sprintf("%s:%d", frame.File, frame.Line)
		}
	}
}
