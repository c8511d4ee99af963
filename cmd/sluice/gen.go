package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/sluice/sluice/internal/gen"
)

func generate(args []string) error {
	flags := flag.NewFlagSet("gen", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	check := flags.Bool("check", false, "")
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
	changes, _, err := gen.Plan(".", patterns...)
	errs := []error{err}
	for _, c := range changes {
		if *check {
			errs = append(errs, fmt.Errorf("%s is out of date: run go generate", c.Path))
		} else {
			errs = append(errs, c.Apply())
		}
	}
	return errors.Join(errs...)
}
