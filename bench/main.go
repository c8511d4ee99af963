// Command bench measures Sluice through its public API, with default settings.
//
// Usage:
//
//	bench run [-device D] [-tasks N] [-replay] WORKLOAD
//	bench cleanup [-device D] [-tasks N] [-json] [-chart FILE.svg]
//	bench kernels [-device D] [-json]
//	bench loops [-rounds N] [-side N] [-json] [KERNEL...]
//	bench cg [-device D] [-json] [matrix.mtx]
//	bench peers [-rounds N] [-timeout T] [-json] [-chart FILE.svg] [SECTION...]
//	bench timeline [-chart FILE.svg] TRACE
//
// Each command takes -h.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"

	"github.com/sluice/sluice/bench/internal/compare"
	"github.com/sluice/sluice/device"
)

// A command is one of the program's subcommands.
type command struct {
	name, operands, summary string
	run                     func(ctx context.Context, c *call) error
}

var commands = []command{
	{"run", "WORKLOAD", "time one workload and print a line of JSON", runWorkload},
	{"cleanup", "", "compare the cleanup strategies", runCleanup},
	{"kernels", "", "compare generated kernels with hand-written ones", runKernels},
	{"loops", "[KERNEL...]", "time kernels on the host beside C, goroutines and gonum", runLoops},
	{"cg", "[matrix.mtx]", "time the example solver beside plain Go", runSolvers},
	{"peers", "[SECTION...]", "run Sluice beside other runtimes, and judge the ratios", runPeers},
	{"timeline", "TRACE", "say how far the transfers in a trace overlap commands", runTimeline},
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// run returns the exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	if len(args) == 0 {
		usage(stderr)
		return 2
	}
	if slices.Contains([]string{"help", "-h", "-help", "--help"}, args[0]) {
		usage(stdout)
		return 0
	}
	i := slices.IndexFunc(commands, func(c command) bool { return c.name == args[0] })
	if i < 0 {
		fmt.Fprintf(stderr, "bench: unknown command %q\n", args[0])
		usage(stderr)
		return 2
	}
	switch err := commands[i].run(ctx, newCall(commands[i], args[1:], stdout, stderr)); {
	case err == nil, errors.Is(err, flag.ErrHelp):
		return 0
	case errors.Is(err, errUsage):
		return 2
	case ctx.Err() != nil:
		fmt.Fprintln(stderr, "bench: interrupted")
		return 130
	default:
		fmt.Fprintf(stderr, "bench %s: %v\n", args[0], err)
		if errors.Is(err, device.ErrNotFound) {
			return compare.StatusNoDevice
		}
		return 1
	}
}

func usage(w io.Writer) {
	fmt.Fprint(w, "usage: bench COMMAND [-h] [flags]\n\n")
	for _, c := range commands {
		fmt.Fprintf(w, "  %-8s %s\n", c.name, c.summary)
	}
}
