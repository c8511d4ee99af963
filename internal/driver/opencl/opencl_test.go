package opencl

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/drivertest"
)

// missing skips a test for want of something, which CI must have.
func missing(tb testing.TB, why any) {
	tb.Helper()
	if os.Getenv("CI") != "" {
		tb.Fatal(why)
	}
	tb.Skip(why)
}

func allDevices(tb testing.TB) []driver.Device {
	tb.Helper()
	devices, err := Devices()
	if err != nil {
		missing(tb, err)
	}
	return devices
}

func eachDevice(t *testing.T, test func(*testing.T, *device)) {
	for _, d := range allDevices(t) {
		t.Run(d.Info().Name, func(t *testing.T) { test(t, d.(*device)) })
	}
}

// check ends the test if err is not nil.
func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// own takes the results of a call that makes an object, and releases it with the test.
func own[O driver.Object](o O, err error) func(testing.TB) O {
	return func(tb testing.TB) O {
		tb.Helper()
		check(tb, err)
		tb.Cleanup(func() { check(tb, o.Release()) })
		return o
	}
}

// inChild reports whether this is the process that runChild started for the test.
func inChild(t *testing.T) bool { return os.Getenv("SLUICE_TEST_CHILD") == t.Name() }

// runChild runs the test again in a process that has not loaded OpenCL.
func runChild(t *testing.T, env ...string) string {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	cmd := exec.CommandContext(t.Context(), self, "-test.run=^"+t.Name()+"$", "-test.timeout=2m", "-test.v")
	cmd.Env = slices.Concat(os.Environ(), env, []string{"SLUICE_TEST_CHILD=" + t.Name(), "GORACE=atexit_sleep_ms=0"})
	out, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Fatalf("child process: %v\n%s", err, out)
	}
	return string(out)
}

func TestOpenCL(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *device) { drivertest.Run(t, d) })
}

func TestOpenCLWithStagedTransfers(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *device) {
		if d.discrete {
			t.Skip("it always stages")
		}
		drivertest.Run(t, asDiscrete(d))
	})
}

func asDiscrete(d *device) *device {
	discrete := *d
	discrete.discrete = true
	return &discrete
}

func TestNoDeviceSaysWhy(t *testing.T) {
	if inChild(t) {
		_, err := Devices()
		t.Log(err)
		return
	}
	allDevices(t)
	if runtime.GOOS != "linux" || os.Getenv("LD_PRELOAD") != "" || os.Getenv(libraryVariable) != "" {
		t.Skip("it needs the usual loader of Linux")
	}
	empty := t.TempDir()
	for want, env := range map[string][]string{
		"no OpenCL loader at SLUICE_OPENCL_LIBRARY": {libraryVariable + "=" + filepath.Join(empty, "absent.so")},
		"lacks clGetPlatformIDs":                    {libraryVariable + "=libc.so.6"},
		"finds no platform: install":                {"OCL_ICD_VENDORS=" + empty, "OCL_ICD_FILENAMES="},
	} {
		if out := runChild(t, env...); !strings.Contains(out, want) {
			t.Errorf("with %v, want %q in:\n%s", env, want, out)
		}
	}
}

func TestErrorsNameTheCallAndWrapTheirClass(t *testing.T) {
	for _, c := range []struct {
		err   error
		text  string
		class error
	}{
		{clFlush.check(-4), "clFlush: CL_MEM_OBJECT_ALLOCATION_FAILURE", driver.ErrOutOfMemory},
		{clFlush.check(-5), "clFlush: CL_OUT_OF_RESOURCES", driver.ErrOutOfMemory},
		{lost(clFinish.check(-5)), "clFinish: CL_OUT_OF_RESOURCES", driver.ErrLost},
		{clFlush.check(-36), "clFlush: CL_INVALID_COMMAND_QUEUE", driver.ErrLost},
		{clBuildProgram.check(-11), "clBuildProgram: CL_BUILD_PROGRAM_FAILURE", driver.ErrBuild},
		{clFlush.check(-777), "clFlush: OpenCL error -777", nil},
	} {
		if !strings.HasSuffix(c.err.Error(), c.text) {
			t.Errorf("got %q, want %q", c.err, c.text)
		}
		for _, class := range []error{driver.ErrOutOfMemory, driver.ErrLost, driver.ErrBuild} {
			if errors.Is(c.err, class) != errors.Is(c.class, class) {
				t.Errorf("%q is wrong about being %q", c.err, class)
			}
		}
	}
}

func TestTypesAreSpeltAlikeOnEveryDriver(t *testing.T) {
	for declared, want := range map[string]string{
		"unsigned int *": "uint*", "const __global float*restrict": "float*", "__read_only image2d_t": "image2d_t",
		"const struct body *": "struct body*",
	} {
		if got := plainType(declared); got != want {
			t.Errorf("plainType(%q) = %q, want %q", declared, got, want)
		}
	}
}
