// Montecarlo prices a European option by simulation, and measures the risk of holding it.
//
//	montecarlo [-device D] [-paths N] [-seed S] [-put] [-spot P] [-strike P]
//	           [-rate R] [-volatility V] [-expiry DAYS] [-hold DAYS]
//
// It prints the price and its error bar beside the closed form of Black and Scholes. From the worst
// 1% of the paths it finds the value at risk and the expected shortfall of holding the option for
// some days. Every device gives the same answer.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/sluice/sluice/device"
)

const (
	daysInYear = 365
	// maxPaths fills 2 GiB with results.
	maxPaths = 1 << 28
)

type options struct {
	device                         string
	paths, expiry, hold            int
	seed                           uint64
	put                            bool
	spot, strike, rate, volatility float64
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second interrupt kills
	os.Exit(command(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// command runs the program and returns its exit status.
func command(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var o options
	flags := flag.NewFlagSet("montecarlo", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&o.device, "device", "", "use `D`: host, cuda, cuda:N, gpu, opencl or opencl:NAME (default: a GPU, else the host)")
	flags.IntVar(&o.paths, "paths", 4_000_000, "simulate `N` paths of the share's price")
	flags.Uint64Var(&o.seed, "seed", 1, "draw the random numbers from seed `S`")
	flags.BoolVar(&o.put, "put", false, "price an option to sell, instead of one to buy")
	flags.Float64Var(&o.spot, "spot", 100, "the share costs `P` today")
	flags.Float64Var(&o.strike, "strike", 100, "the option trades it at the price `P`")
	flags.Float64Var(&o.rate, "rate", 0.05, "money earns interest at the yearly rate `R`, where 0.05 is 5%")
	flags.Float64Var(&o.volatility, "volatility", 0.2, "the share has the yearly volatility `V`, where 0.2 is 20%")
	flags.IntVar(&o.expiry, "expiry", daysInYear, "the option expires after this many `DAYS`")
	flags.IntVar(&o.hold, "hold", 10, "measure the risk of holding it for this many `DAYS`")
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case flags.NArg() > 0:
		fmt.Fprintf(stderr, "montecarlo: it takes only flags, and %q is none\n", flags.Arg(0))
		return 2
	}
	if err := o.check(); err != nil {
		fmt.Fprintln(stderr, "montecarlo:", err)
		return 2
	}
	switch err := run(ctx, o, stdout); {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(stderr, "montecarlo: interrupted")
		return 130
	default:
		fmt.Fprintln(stderr, "montecarlo:", err)
		return 1
	}
}

// check returns the first mistake in the flags. The limits keep a path within the range of float32.
func (o options) check() error {
	for _, err := range []error{
		within("paths", o.paths, 100, maxPaths),
		within("spot", o.spot, 0.01, 100_000),
		within("strike", o.strike, 0.01, 100_000),
		within("rate", o.rate, -0.5, 0.5),
		within("volatility", o.volatility, 0.001, 2),
		within("expiry", o.expiry, 2, 10*daysInYear),
	} {
		if err != nil {
			return err
		}
	}
	if o.hold < 1 || o.hold >= o.expiry {
		return fmt.Errorf("-hold is %d, but must be at least 1 and less than -expiry, which is %d", o.hold, o.expiry)
	}
	return nil
}

func within[T int | float64](name string, value, lo, hi T) error {
	if lo <= value && value <= hi {
		return nil
	}
	return fmt.Errorf("-%s is %v, but must be from %v to %v", name, value, lo, hi)
}

// optionOf returns the option that the flags describe, in some precision.
func optionOf[T float32 | float64](o options) option[T] {
	return option[T]{
		put: o.put, spot: T(o.spot), strike: T(o.strike),
		expiry: T(o.expiry) / daysInYear, rate: T(o.rate), volatility: T(o.volatility),
	}
}

func findDevice(name string) (device.Device, error) {
	if name == "" {
		return device.Fastest(), nil
	}
	return device.Find(name)
}

func run(ctx context.Context, o options, stdout io.Writer) error {
	d, err := findDevice(o.device)
	if err != nil {
		return err
	}
	start := time.Now()
	s := simulation{option: optionOf[float32](o), hold: float32(o.hold) / daysInYear, paths: o.paths, seed: o.seed}
	e, err := s.run(ctx, d)
	if err != nil {
		return err
	}
	fmt.Fprintf(stdout, "%d paths on %v took %v\n", o.paths, d, time.Since(start).Round(time.Millisecond))
	fmt.Fprintf(stdout, "price               %.4f ± %.4f, with 95%% confidence\n", e.price, 1.96*e.standardError)
	fmt.Fprintf(stdout, "closed form         %.4f\n", optionOf[float64](o).blackScholes())
	fmt.Fprintf(stdout, "value at risk       %.4f or more is lost by day %d in the worst 1%% of paths\n", e.valueAtRisk, o.hold)
	fmt.Fprintf(stdout, "expected shortfall  %.4f is the mean loss in those paths\n", e.shortfall)
	return nil
}
