package graph

import (
	"io"
	"os"
	"runtime"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/exec"
	"github.com/sluice/sluice/internal/throttle"
)

// An Option configures a graph.
type Option struct{ apply func(*config) }

type config struct {
	strategy     cleanup.Strategy
	workers      int
	window       throttle.Bounds
	deviceMemory int64
	debug        bool
	trace, dot   io.Writer
	traceFile    string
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
	c.workers = min(c.workers, exec.MaxWorkers)
	if c.window.Commands < 1 {
		c.window.Commands = 1024
	}
	if c.window.Bytes < 1 {
		c.window.Bytes = 256 << 20
	}
	return c
}

// Cleanup sets the cleanup strategy. The default is [cleanup.AfterEnqueue].
func Cleanup(s cleanup.Strategy) Option { return Option{func(c *config) { c.strategy = s }} }

// Workers sets how many host kernels, or chunks of one, run at once. The default,
// also used for n < 1, is GOMAXPROCS. More than 1,024 count as 1,024.
func Workers(n int) Option { return Option{func(c *config) { c.workers = n }} }

// Window bounds how far the program can run ahead of the devices: in commands
// that are not complete, and in the bytes that only they keep alive (scratch,
// streams and closed buffers). The defaults, also used for values below 1, are
// 1024 commands and 256 MiB.
//
// A queue's share is the whole limit, minus half of what the other queues are using. So a busy queue
// does not hold up another, and the total stays within twice the limit plus one command for each
// submitting goroutine. The limit on bytes is at most a quarter of any device's memory.
//
// Submit blocks while its queue is over its share, for two seconds at most. If the pending commands
// are waiting for the program itself, the limit doubles until the backlog has drained, so Submit never
// deadlocks. Each doubling comes after 10 ms, or after up to a second if the commands are behind a
// host task or other queues are busy.
func Window(commands int, bytes int64) Option {
	return Option{func(c *config) { c.window = throttle.Bounds{Commands: int64(commands), Bytes: bytes} }}
}

// DeviceMemory caps the bytes that the graph allocates on each device other than the host. The
// default, also used for values below 1, is all that the device has.
//
// A device holds only the ranges of buffers that commands have used there. To stay within the cap it
// gives up the idle ones that were used longest ago, after writing home what has changed. A command fails
// with device.ErrOutOfMemory only if its own accessors and scratch do not fit. The copies that a kernel in
// OpenCL C may need of an image, or on NVIDIA's driver of a view that overlaps another, come on top of the cap.
func DeviceMemory(bytes int64) Option { return Option{func(c *config) { c.deviceMemory = bytes }} }

// Debug makes leak reports and waits that time out give the line of the program that made each
// command, event or host accessor. It also makes Submit refuse a generated kernel that reads an
// Overwrite parameter before writing it, or whose range is too small to write all of it. It slows down
// every submit. Setting the environment variable SLUICE_DEBUG to 1 does the same.
func Debug() Option { return Option{func(c *config) { c.debug = true }} }

// Trace writes a timeline of the graph's work to w, in the Chrome trace format
// that Perfetto opens. It is whole once the graph is closed. Setting the
// environment variable SLUICE_TRACE to a file's name traces all graphs there.
func Trace(w io.Writer) Option { return Option{func(c *config) { c.trace = w }} }

// DOT writes the task graph to w for Graphviz, with the reason for each edge. It
// is whole once the graph is closed.
func DOT(w io.Writer) Option { return Option{func(c *config) { c.dot = w }} }
