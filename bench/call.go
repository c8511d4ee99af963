package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
)

// errUsage means that the command line was wrong, and the user has been told.
var errUsage = errors.New("usage")

// A call is one use of a command: its flags and where it prints.
type call struct {
	*flag.FlagSet
	args           []string
	notes          string // follows the flags in the usage message
	stdout, stderr io.Writer
}

func newCall(cmd command, args []string, stdout, stderr io.Writer) *call {
	c := &call{FlagSet: flag.NewFlagSet(cmd.name, flag.ContinueOnError), args: args, stdout: stdout, stderr: stderr}
	c.SetOutput(stderr)
	c.Usage = func() {
		fmt.Fprintf(stderr, "usage: bench %s [flags] %s\n", cmd.name, cmd.operands)
		c.PrintDefaults()
		fmt.Fprint(stderr, c.notes)
	}
	return c
}

// deviceFlag defines -device.
func (c *call) deviceFlag() *string {
	return c.String("device", "host", "the `device`: host, gpu, cuda, opencl or opencl:NAME")
}

// jsonFlag defines -json.
func (c *call) jsonFlag() *bool {
	return c.Bool("json", false, "print lines of JSON in place of a table")
}

// chartFlag defines -chart.
func (c *call) chartFlag() *string { return c.String("chart", "", "draw a chart in this SVG `file`") }

// parse reads the flags, and checks the number of operands after them.
func (c *call) parse(least, most int) error {
	switch err := c.Parse(c.args); {
	case errors.Is(err, flag.ErrHelp):
		return err
	case err != nil:
		return errUsage
	case c.NArg() < least:
		return c.misuse("an operand is missing")
	case c.NArg() > most:
		return c.misuse("unexpected %q; flags come first", c.Arg(most))
	}
	return nil
}

// misuse says what is wrong with the command line.
func (c *call) misuse(format string, args ...any) error {
	fmt.Fprintf(c.stderr, "bench %s: %s\n", c.Name(), fmt.Sprintf(format, args...))
	c.Usage()
	return errUsage
}

// printJSON prints each row as a line of JSON.
func printJSON[T any](w io.Writer, rows ...T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, row := range rows {
		if err := encoder.Encode(row); err != nil {
			return err
		}
	}
	return nil
}
