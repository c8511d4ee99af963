package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/sluice/sluice/internal/emit/explain"
	"github.com/sluice/sluice/internal/gen"
)

func generate(args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("gen", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	check, explains := flags.Bool("check", false, ""), flags.Bool("explain", false, "")
	if err := flags.Parse(args); err != nil {
		return usageError(err.Error())
	}
	patterns := flags.Args()
	for _, pattern := range patterns {
		if strings.HasPrefix(pattern, "-") {
			return usageError(fmt.Sprintf("put %s before the packages", pattern))
		}
	}
	if len(patterns) == 0 {
		patterns = []string{"."}
	}
	changes, report, err := gen.Plan(".", patterns...)
	errs := []error{err}
	for _, c := range changes {
		switch {
		case *check && c.Text == nil:
			errs = append(errs, fmt.Errorf("%s is out of date, since its kernels are gone: delete it", c.Path))
		case *check:
			errs = append(errs, fmt.Errorf("%s is out of date: run go generate", c.Path))
		default:
			errs = append(errs, c.Apply())
		}
	}
	for _, note := range report.Notes {
		fmt.Fprintln(stderr, note)
	}
	if *explains {
		for _, k := range report.Kernels {
			printExplanation(stdout, k)
		}
	}
	return errors.Join(errs...)
}

func printExplanation(w io.Writer, k gen.Kernel) {
	verdict, notes := explain.Kernel(k.Kernel)
	fmt.Fprintf(w, "%s:%d: %s %s\n", k.Position.Filename, k.Position.Line, k.Name, verdict)
	for _, n := range notes {
		if !strings.Contains(n.File, "/") { // it is in the kernel's own package
			n.File = filepath.Join(filepath.Dir(k.Position.Filename), n.File)
		}
		fmt.Fprintf(w, "\t%s:%d: %s\n", n.File, n.Line, n.Text)
	}
}
