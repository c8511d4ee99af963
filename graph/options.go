package graph

import (
	"io"
	"os"
	"runtime"

	"github.com/sluice/sluice/cleanup"
)

// An Option configures a graph.
type Option struct{ apply func(*config) }

type config struct {
	strategy       cleanup.Strategy
	workers        int
	windowCommands int
	windowBytes    int64
	debug          bool
	trace, dot     io.Writer
	traceFile      string
}

func configure(options []Option) config {
	debug := os.Getenv("SLUICE_DEBUG")
	c := config{debug: debug != "" && debug != "0", traceFile: os.Getenv("SLUICE_TRACE")}
	for _, o := range options {
		if o.apply != nil {
			o.apply(&c)
		}
	}
	if c.strategy == nil {
		c.strategy = cleanup.AfterEnqueue()
	}
	if c.workers < 1 {
		c.workers = runtime.GOMAXPROCS(0)
	}
	if c.windowCommands < 1 {
		c.windowCommands = 1024
	}
	if c.windowBytes < 1 {
		c.windowBytes = 256 << 20
	}
	return c
}

// Cleanup sets the cleanup strategy. The default is [cleanup.AfterEnqueue].
func Cleanup(s cleanup.Strategy) Option { return Option{func(c *config) { c.strategy = s }} }

// Workers sets how many host kernels, or chunks of one, run at once. The default,
// also used for n < 1, is GOMAXPROCS.
func Workers(n int) Option { return Option{func(c *config) { c.workers = n }} }

// Window bounds how far the program can run ahead of the devices: in commands
// that are not complete, and in the bytes that only they keep alive (scratch,
// streams and closed buffers). The defaults, also used for values below 1, are
// 1024 commands and 256 MiB.
//
// Submit waits while the window is full. The bound is soft: if no kernel or
// transfer is running and nothing completes for 10 ms, it doubles until the
// backlog has drained. So submitting never deadlocks.
func Window(commands int, bytes int64) Option {
	return Option{func(c *config) { c.windowCommands, c.windowBytes = commands, bytes }}
}

// Debug makes leak reports and waits that time out give the line of the program
// that made each command, event or host accessor. It slows down every submit.
// Setting the environment variable SLUICE_DEBUG to 1 does the same.
func Debug() Option { return Option{func(c *config) { c.debug = true }} }

// Trace writes a timeline of the graph's work to w, in the Chrome trace format
// that Perfetto opens. It is whole once the graph is closed. Setting the
// environment variable SLUICE_TRACE to a file's name traces all graphs there.
func Trace(w io.Writer) Option { return Option{func(c *config) { c.trace = w }} }

// DOT writes the task graph to w for Graphviz, with the reason for each edge. It
// is whole once the graph is closed.
func DOT(w io.Writer) Option { return Option{func(c *config) { c.dot = w }} }
