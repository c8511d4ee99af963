package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/bench/internal/chart"
)

// runTimeline says how far the transfers in a trace overlap a device's commands.
func runTimeline(_ context.Context, c *call) error {
	file := c.String("chart", "", "draw the stretch with the longest overlap in this SVG `file`")
	span := c.Duration("span", 10*time.Millisecond, "the `length` of that stretch")
	if err := c.parse(1, 1); err != nil {
		return err
	}
	if *span < time.Microsecond {
		return c.misuse("-span must be at least 1µs")
	}
	device, tracks, err := readDeviceTracks(c.Arg(0))
	if err != nil {
		return fmt.Errorf("%s: %w", c.Arg(0), err)
	}
	transfers, overlapped, best := overlaps(tracks)
	summary := fmt.Sprintf("%d of %d transfers overlap a command", overlapped, transfers)
	fmt.Fprintf(c.stdout, "%s: %s\n", device, summary)
	if *file == "" {
		return nil
	}
	half := float64(span.Microseconds()) / 2
	return os.WriteFile(*file, chart.Timeline(device, "In the whole trace, "+summary+".", tracks, best-half, best+half), 0o666)
}

// readDeviceTracks returns the tracks of the first device in a trace.
func readDeviceTracks(path string) (device string, tracks []chart.Track, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", nil, err
	}
	var events []struct {
		Name, Ph, Cat string
		Pid, Tid      int
		Ts, Dur       float64
		Args          struct{ Name string }
	}
	if err := json.Unmarshal(text, &events); err != nil {
		return "", nil, err
	}
	process, names, byName := -1, map[int]string{}, map[string][]chart.Slice{}
	for _, e := range events {
		switch {
		case e.Name == "process_name" && process < 0 && strings.HasPrefix(e.Args.Name, "device"):
			process = e.Pid
			device, _, _ = strings.Cut(e.Args.Name, " (graph")
		case e.Pid == process && e.Ph == "M":
			names[e.Tid] = e.Args.Name
		case e.Pid == process && e.Ph == "X":
			slice := chart.Slice{Name: e.Name, Start: e.Ts, End: e.Ts + e.Dur, Transfer: e.Cat == "transfer"}
			byName[names[e.Tid]] = append(byName[names[e.Tid]], slice)
		}
	}
	if process < 0 {
		return "", nil, errors.New("nothing in the trace ran on an OpenCL device")
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		slices.SortFunc(byName[name], func(a, b chart.Slice) int { return cmp.Compare(a.Start, b.Start) })
		tracks = append(tracks, chart.Track{Name: name, Slices: byName[name]})
	}
	return device, tracks, nil
}

// overlaps counts the transfers and those that run beside a command, and returns the
// middle of the one that does so for longest.
func overlaps(tracks []chart.Track) (transfers, overlapped int, best float64) {
	longest := -1.0
	for _, track := range tracks {
		for _, s := range track.Slices {
			if !s.Transfer {
				continue
			}
			shared := commandTime(tracks, s.Start, s.End)
			if transfers++; shared > 0 {
				overlapped++
			}
			if shared > longest {
				longest, best = shared, (s.Start+s.End)/2
			}
		}
	}
	return transfers, overlapped, best
}

// commandTime adds up how long commands ran between two times.
func commandTime(tracks []chart.Track, from, to float64) (total float64) {
	for _, track := range tracks {
		first, _ := slices.BinarySearchFunc(track.Slices, from, func(s chart.Slice, t float64) int { return cmp.Compare(s.End, t) })
		for _, s := range track.Slices[first:] {
			if s.Start >= to || s.Transfer {
				break
			}
			total += max(min(s.End, to)-max(s.Start, from), 0)
		}
	}
	return total
}
