package opencl

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/diskcache"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/drivertest"
)

const cachedSource = `
kernel void one(global int *x) { *x = 1; }
__attribute__((reqd_work_group_size(2, 1, 1)))
kernel void two(global float *out, global const uint *in, local int *l, long n) { *out = *in + n; }`

// A cacheRig is a context with an empty cache of its own.
type cacheRig struct {
	*testing.T
	context *context
	dir     string
}

func newCacheRig(t *testing.T, d *device) cacheRig {
	if runtime.GOOS == "windows" {
		t.Setenv("LocalAppData", filepath.Dir(t.TempDir())) // a cache must lie in it
	}
	dir := t.TempDir()
	t.Setenv(diskcache.Variable, dir)
	return cacheRig{t, own(d.Open())(t).(*context), dir}
}

func (r cacheRig) build(source string) *program {
	r.Helper()
	return own(r.context.Build(source))(r).(*program)
}

// warm builds source until it is in the cache, and returns the program that it makes from there.
func (r cacheRig) warm(source string) *program {
	r.Helper()
	if r.context.device.isPoCL() {
		r.build(source)
	}
	r.build(source)
	p := r.build(source)
	if p.described == nil {
		r.Fatal("the program was compiled again")
	}
	return p
}

func (r cacheRig) key(source string) diskcache.Key {
	r.Helper()
	key, ok := r.context.device.cacheKey(source)
	if !ok {
		r.Fatal("the source has no key")
	}
	return key
}

// plant stores b as if it had been built from source.
func (r cacheRig) plant(source string, b binary) {
	diskcache.Named("opencl").Put(r.key(source), func() ([]byte, error) { return json.Marshal(b) })
}

func (r cacheRig) binaryOf(source string) binary {
	r.Helper()
	b, err := own(r.context.compile(source))(r).binary()
	check(r, err)
	return b
}

func (r cacheRig) entries() []string {
	paths, err := filepath.Glob(filepath.Join(r.dir, "opencl", "*"))
	check(r, err)
	return paths
}

func eachCache(t *testing.T, test func(cacheRig)) {
	eachDevice(t, func(t *testing.T, d *device) { test(newCacheRig(t, d)) })
}

func TestCacheSparesTheCompiler(t *testing.T) {
	eachCache(t, func(r cacheRig) {
		const nonsense = "this does not compile"
		if _, err := r.context.Build(nonsense); !errors.Is(err, driver.ErrBuild) || len(r.entries()) > 0 {
			r.Fatalf("got %v, and the entries %v", err, r.entries())
		}
		r.plant(nonsense, r.binaryOf(cachedSource))
		own(r.build(nonsense).Kernel("one"))(r)
	})
}

func TestCacheDescribesKernelsAsTheSourceDid(t *testing.T) {
	eachCache(t, func(r cacheRig) {
		cold, warm := own(r.context.compile(cachedSource))(r), r.warm(cachedSource)
		for _, name := range []string{"one", "two"} {
			want, got := own(cold.Kernel(name))(r).Info(), own(warm.Kernel(name))(r).Info()
			if want.Params == nil || !reflect.DeepEqual(got, want) {
				r.Errorf("%s is %+v, want %+v", name, got, want)
			}
		}
		_, want := cold.Kernel("absent")
		if _, got := warm.Kernel("absent"); got == nil || got.Error() != want.Error() {
			r.Errorf("got %v, want %v", got, want)
		}

		// This driver may describe binaries well, so make sure that it is not asked.
		b := r.binaryOf(cachedSource)
		b.Kernels["one"].Params[0].Name = "stored"
		r.plant(cachedSource, b)
		if got := own(r.build(cachedSource).Kernel("one"))(r).Info().Params[0].Name; got != "stored" {
			r.Errorf("the parameter is called %q", got)
		}
	})
}

// A warmDevice makes each program from the cache, if its source compiles.
type warmDevice struct{ *device }

type warmContext struct{ *context }

func (d warmDevice) Open() (driver.Context, error) {
	c, err := d.device.Open()
	if err != nil {
		return nil, err
	}
	return warmContext{c.(*context)}, nil
}

func (c warmContext) Build(source string) (driver.Program, error) {
	for range 3 {
		p, err := c.context.Build(source)
		if err != nil || p.(*program).described != nil {
			return p, err
		}
		if err := p.Release(); err != nil {
			return nil, err
		}
	}
	return nil, errors.New("the program never came from the cache")
}

func TestCachedProgramsConform(t *testing.T) {
	eachCache(t, func(r cacheRig) { drivertest.Run(r.T, warmDevice{r.context.device}) })
}

func TestCacheIsMendedAfterDamage(t *testing.T) {
	eachCache(t, func(r cacheRig) {
		r.warm(cachedSource)
		path := r.entries()[0]
		file, err := os.ReadFile(path)
		check(r, err)
		other := r.binaryOf("kernel void other(global int *x) { *x = 2; }")
		for name, damage := range map[string]func(){
			"truncated": func() { check(r, os.Truncate(path, int64(len(file)/2))) },
			"flipped":   func() { file[len(file)/2] ^= 1; check(r, os.WriteFile(path, file, 0o600)) },
			"empty":     func() { r.plant(cachedSource, binary{}) },
			"refused":   func() { r.plant(cachedSource, binary{Code: make([]byte, 256)}) },
			"misnamed":  func() { r.plant(cachedSource, binary{Code: other.Code}) },
		} {
			damage()
			if r.build(cachedSource).described != nil {
				r.Errorf("a %s entry was used", name)
			}
			r.warm(cachedSource)
		}
	})
}

func TestCacheWaitsForASecondBuildOnPoCLAlone(t *testing.T) {
	eachCache(t, func(r cacheRig) {
		r.build(cachedSource)
		entry, ok := diskcache.Named("opencl").Get(r.key(cachedSource))
		if !ok || (len(entry) == 0) != r.context.device.isPoCL() {
			r.Errorf("the first build left %d bytes, %v", len(entry), ok)
		}
	})
}

func TestCacheKeyFollowsWhatChangesABuild(t *testing.T) {
	eachCache(t, func(r cacheRig) {
		d, keys := *r.context.device, make(map[diskcache.Key]bool)
		r.context.device = &d
		source := cachedSource
		for i, change := range []func(){
			func() {},
			func() { source += " " },
			func() { d.buildOptions += " -cl-opt-disable" },
			func() { d.info.Name += " II" },
			func() { d.info.Platform += " II" },
			func() { r.Setenv("POCL_EXTRA_BUILD_FLAGS", "-DN=1") },
			func() { r.Setenv("POCL_EXTRA_BUILD_FLAGS", "-DN=2") },
			func() { r.Setenv("AMD_OCL_BUILD_OPTIONS_APPEND", "-O0") },
		} {
			change()
			if keys[r.key(source)] = true; len(keys) != i+1 {
				r.Fatalf("change %d keeps the key", i)
			}
		}
		if r.Setenv("UNRELATED", "1"); !keys[r.key(source)] {
			r.Error("an unrelated variable changes the key")
		}
		r.Setenv("POCL_EXTRA_BUILD_FLAGS", "-DN=1 -include n.h")
		if _, ok := d.cacheKey(source); ok {
			r.Error("a build with an included file has a key")
		}
	})
}

func TestCacheLeavesOutASourceThatIncludesAFile(t *testing.T) {
	eachCache(t, func(r cacheRig) {
		header := filepath.Join(r.TempDir(), "name.h")
		source := fmt.Sprintf("#include %q\nkernel void NAME(global int *x) { *x = 1; }", filepath.ToSlash(header))
		for _, name := range []string{"first", "second", "third"} {
			check(r, os.WriteFile(header, []byte("#define NAME "+name+"\n"), 0o600))
			own(r.build(source).Kernel(name))(r)
		}
		if entries := r.entries(); len(entries) > 0 {
			r.Errorf("the cache holds %v", entries)
		}
	})
}

func TestEverySpellingOfIncludeIsSeen(t *testing.T) {
	for source, want := range map[string]bool{
		`#include "a.h"`: true, " #\t include <a.h>": true, "#/* a\nb */include H": true, "#inc\\\r\nlude H": true,
		"%:include H": true, "??=include H": true, "#import H": true, "#if __has_include(H)": true, "__TIME__": true,
		"int include; // edges are included": false, "#define include 1": false, cachedSource: false,
	} {
		if got := readsOutside(source); got != want {
			t.Errorf("readsOutside(%q) = %v", source, got)
		}
	}
}

// Oclgrind stands for the drivers whose binaries are stored at the first build.
func TestOclgrindUsesTheCache(t *testing.T) {
	if os.Getenv("LD_PRELOAD") != "" {
		t.Skip("it may be under Oclgrind already")
	}
	if _, err := exec.LookPath("oclgrind"); err != nil {
		missing(t, err)
	}
	out, err := exec.CommandContext(t.Context(), "oclgrind", os.Args[0], "-test.v", "-test.run=^TestCache[A-Z]").CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS: TestCacheSparesTheCompiler/Oclgrind") {
		t.Errorf("%v\n%s", err, out)
	}
}
