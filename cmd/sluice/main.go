// Sluice lists devices, and generates the code for Go kernels.
//
// Usage:
//
//	sluice devices [-check]
//	sluice gen [-check] [-explain] [packages]
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
)

const usage = `Usage:
  sluice devices [-check]                    list the devices that kernels can run on
  sluice gen [-check] [-explain] [packages]  write the code for each function marked //sluice:kernel

With -check, devices also runs tests with known answers on each device, and fails
if any of them does.

gen works on the package in the current folder unless it is given others, such
as ./... With -check it writes nothing, and fails if a file is out of date. With
-explain it also says whether each kernel is vectorised, and what in it costs.
`

// A usageError is a mistake in the command line.
type usageError string

func (e usageError) Error() string { return string(e) }

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

// run returns the exit status.
func run(args []string, stdout, stderr io.Writer) int {
	err := dispatch(args, stdout, stderr)
	if _, ok := errors.AsType[usageError](err); ok {
		fmt.Fprintf(stderr, "sluice: %v\n\n%s", err, usage)
		return 2
	}
	if err != nil {
		fmt.Fprintln(stderr, err)
		return 1
	}
	return 0
}

func dispatch(args []string, stdout, stderr io.Writer) error {
	if len(args) == 0 {
		return usageError("name a command")
	}
	switch command, last := args[0], args[len(args)-1]; {
	case command == "help" || last == "-h" || last == "-help" || last == "--help":
		fmt.Fprint(stdout, usage)
		return nil
	case command == "gen":
		return generate(args[1:], stdout, stderr)
	case command != "devices":
		return usageError(fmt.Sprintf("unknown command %q", command))
	case len(args) == 1:
		return devices(stdout)
	case len(args) > 2 || last != "-check" && last != "--check":
		return usageError("devices takes no argument but -check")
	}
	return check(stdout)
}
