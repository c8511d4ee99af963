package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/selftest"
)

// childVariable is set in a child process, to the position of the device that it is to test. The
// parent never loads a driver, so it outlives any crash in one.
const childVariable = "SLUICE_CHECK_CHILD"

// counting is the value of childVariable for a child that only counts the devices.
const counting = "count"

// childPassed is the exit status of a child that did its task. It is not 0, since a driver may call exit with that.
const childPassed = 99

// patience is how long a child may take. A cold driver compiles for some seconds.
const patience = 2 * time.Minute

// check tests each device in a process of its own.
func check(w io.Writer) error {
	if task := os.Getenv(childVariable); task != "" {
		if err := child(task, w); err != nil {
			return err
		}
		os.Exit(childPassed)
	}
	version := "of unknown version"
	if build, ok := debug.ReadBuildInfo(); ok {
		version = build.Main.Version
	}
	fmt.Fprintf(w, "Sluice %s, %s, %s/%s, %d processors\n", version, runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	var count strings.Builder
	if err := spawn(counting, &count, w); err != nil {
		return fmt.Errorf("listing the devices: %w", err)
	}
	fmt.Fprint(w, strings.ReplaceAll(count.String(), deviceMark, ""))
	n, failed := strings.Count(count.String(), deviceMark), 0
	for i := range n {
		if err := spawn(strconv.Itoa(i), w, w); err != nil {
			fmt.Fprintf(w, "\nThis device FAILED: %v\n", err)
			failed++
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d devices failed; put all of this output in a bug report", failed, n)
	}
	fmt.Fprintln(w, "\nEvery device that was found passed.")
	return nil
}

// deviceMark stands for one device in a count, among whatever the drivers print.
const deviceMark = "<sluice device>"

func spawn(task string, stdout, stderr io.Writer) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), patience, fmt.Errorf("no answer in %v", patience))
	defer cancel()
	cmd := exec.CommandContext(ctx, self, "devices", "-check")
	cmd.Env = append(os.Environ(), childVariable+"="+task)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, stderr, time.Second
	err = cmd.Run()
	if cmd.ProcessState.ExitCode() == childPassed {
		return nil
	}
	return cmp.Or(errors.Join(err, context.Cause(ctx)), errors.New("its driver ended the process"))
}

// child names each test before it runs it, so that the output shows where a crash was.
func child(task string, w io.Writer) error {
	all, noOpenCL, noCUDA := discover()
	if task == counting {
		printMissing(w, noOpenCL, noCUDA)
		_, err := io.WriteString(w, strings.Repeat(deviceMark, len(all)))
		return err
	}
	i, err := strconv.Atoi(task)
	if err != nil || i < 0 || i >= len(all) {
		return fmt.Errorf("there is no device %q among %d", task, len(all))
	}
	d, in := all[i], all[i].Info()
	about := slices.DeleteFunc([]string{in.Name, in.Platform, in.Version}, func(s string) bool { return s == "" })
	fmt.Fprintf(w, "\n%s\n", strings.Join(about, "; "))
	failed := 0
	for _, test := range selftest.Tests {
		fmt.Fprintf(w, "  %-11s", test.Name)
		if err := test.Run(d); err != nil {
			fmt.Fprintln(w, "FAILED:", err)
			failed++
		} else {
			fmt.Fprintln(w, "ok")
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d tests failed", failed, len(selftest.Tests))
	}
	return nil
}
