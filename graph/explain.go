package graph

import (
	"fmt"
	"iter"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"strings"
)

// The code here is for when something has gone wrong, and may walk the graph.

// downstream yields n and every node that cannot complete until it has.
func downstream(n *node) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		seen, stack := map[*node]bool{n: true}, []*node{n}
		for len(stack) > 0 {
			n, stack = stack[len(stack)-1], stack[:len(stack)-1]
			if !yield(n) {
				return
			}
			for _, succ := range append(slices.Clip(n.succ), n.owner()) {
				if !seen[succ] {
					seen[succ], stack = true, append(stack, succ)
				}
			}
		}
	}
}

// incomplete yields the nodes of all queues.
func (s *scheduler) incomplete() iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for _, q := range append(slices.Collect(maps.Keys(s.queues)), s.internal) {
			for n := q.head; n != nil; n = n.next {
				if !yield(n) {
					return
				}
			}
		}
	}
}

// explain names a node, and what in the end it is waiting for.
func (s *scheduler) explain(n *node) string {
	blocker := map[*node]*node{}
	for p := range s.incomplete() {
		for _, succ := range p.succ {
			if other := blocker[succ]; other == nil || p.seq < other.seq {
				blocker[succ] = p
			}
		}
	}
	root := n
	for blocker[root] != nil {
		root = blocker[root]
	}
	if root.kind == kindReplay && root.stage == stageStarted {
		steps := root.cmd.Replay.Recording.(*recording).steps
		if i := slices.IndexFunc(steps, func(n *node) bool { return n.stage >= stageReady }); i >= 0 {
			root = steps[i]
		}
	}
	if root == n {
		return fmt.Sprintf("%s, which %s", describe(n), state(n))
	}
	return fmt.Sprintf("%s, which is behind %s, which %s", describe(n), describe(root), state(root))
}

func describe(n *node) string {
	switch n.kind {
	case kindUser:
		return "a user event" + at(n.site)
	case kindAccessor:
		return n.accessor.String()
	case kindTransfer:
		return fmt.Sprintf("the %v on %s", n.transfer, n.transfer.mover.device.info.Name)
	case kindFree:
		return fmt.Sprintf("the freeing of %v", n.store)
	}
	return fmt.Sprintf("command %q on %q%s", n.cmd.Label(), n.owner().queue.name, at(n.site))
}

func state(n *node) string {
	switch {
	case n.kind == kindUser:
		return "has not been set"
	case n.kind == kindAccessor:
		return "is still held"
	case n.stage == stageEnded:
		return "is writing its stream"
	case n.kind == kindDevice:
		return "is with " + n.device.info.Name
	case n.stage < stageStarted:
		return "is ready to run"
	}
	return "is running"
}

// at words a call site, if there is one.
func at(site string) string {
	if site == "" {
		return ""
	}
	return " (made at " + site + ")"
}

// callSite returns the line at which the program called into Sluice.
func callSite() string {
	module := strings.TrimSuffix(reflect.TypeFor[Graph]().PkgPath(), "graph")
	var pcs [16]uintptr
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
