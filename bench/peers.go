package main

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/sluice/sluice/bench/internal/compare"
)

// peerSources lets the program build its peers wherever it is copied to.
//
//go:embed peers
var peerSources embed.FS

func runPeers(ctx context.Context, c *call) error {
	rounds := c.Int("rounds", 3, "run everything this `number` of times, and take medians")
	timeout := c.Duration("timeout", 5*time.Minute, "stop a process after this `time`, and go on to the next")
	from := c.String("from", "", "run nothing, and report the lines that -json saved in `file`")
	asJSON, chartFile := c.jsonFlag(), c.chartFlag()
	c.notes = "sections (default: all):\n"
	for _, s := range compare.Sections {
		c.notes += fmt.Sprintf("  %-14s %s\n", s.Name, s.Title)
	}
	c.notes += "The variable WORKERS sets the threads of Sluice and the peers (default: GOMAXPROCS).\n"
	c.notes += "The variable MATRIX names the Matrix Market file of the cuda section's cg-file.\n"
	if err := c.parse(0, math.MaxInt); err != nil {
		return err
	}
	if *rounds < 1 {
		return c.misuse("-rounds must be at least 1")
	}
	if *timeout <= 0 {
		return c.misuse("-timeout must be positive")
	}
	sections, err := chosenSections(c)
	if err != nil {
		return err
	}

	var rows []compare.Row
	if *from != "" {
		if rows, err = savedRows(*from, sections); err != nil {
			return err
		}
	}
	var unprinted error
	report := func(r compare.Row) { unprinted = cmp.Or(unprinted, printJSON(c.stdout, r)) }
	if !*asJSON {
		report = compare.NewTable(c.stdout).Print
	}
	if *from != "" {
		for _, r := range rows {
			report(r)
		}
	} else {
		rows, err = measurePeers(ctx, compare.Config{Rounds: *rounds, Timeout: *timeout, Log: c.stderr, Report: report}, sections)
	}
	if err = errors.Join(err, unprinted); err != nil {
		return err
	}
	if *chartFile != "" {
		err = errors.Join(err, os.WriteFile(*chartFile, compare.Chart(rows), 0o666))
	}
	if slices.ContainsFunc(rows, func(r compare.Row) bool { return r.Verdict == compare.Failed }) {
		err = errors.Join(err, errors.New("some runs of Sluice failed"))
	}
	return err
}

func chosenSections(c *call) (sections []compare.Section, _ error) {
	if c.NArg() == 0 {
		return compare.Sections, nil
	}
	for _, name := range c.Args() {
		s, ok := compare.Find(name)
		if !ok {
			return nil, c.misuse("unknown section %q; flags come first", name)
		}
		sections = append(sections, s)
	}
	return sections, nil
}

func measurePeers(ctx context.Context, config compare.Config, sections []compare.Section) (_ []compare.Row, err error) {
	config.Workers = runtime.GOMAXPROCS(0)
	if text := os.Getenv("WORKERS"); text != "" {
		if config.Workers, err = strconv.Atoi(text); err != nil || config.Workers < 1 {
			return nil, fmt.Errorf("WORKERS is %q, not a positive number", text)
		}
	}
	if config.Self, err = os.Executable(); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "sluice-peers-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := os.CopyFS(dir, peerSources); err != nil {
		return nil, err
	}
	config.Script = filepath.Join(dir, "peers", "run")
	return compare.Run(ctx, config, sections)
}

// savedRows returns a file's rows of some sections, in the sections' order.
func savedRows(name string, sections []compare.Section) (rows []compare.Row, _ error) {
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	bySection := map[string][]compare.Row{}
	for decoder := json.NewDecoder(bytes.NewReader(text)); decoder.More(); {
		var row compare.Row
		if err := decoder.Decode(&row); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		bySection[row.Section] = append(bySection[row.Section], row)
	}
	for _, s := range sections {
		rows = append(rows, bySection[s.Name]...)
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("%s has no rows of those sections", name)
	}
	return rows, nil
}
