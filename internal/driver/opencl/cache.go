package opencl

import (
	"encoding/json"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/diskcache"
)

// Constants of cl.h, without their prefix.
const (
	platformVersion = 0x0901
	deviceVendor    = 0x102C
	driverVersion   = 0x102D
)

// cacheFormat must change when the fields of a [binary] or of the descriptions in it do.
const cacheFormat = "1"

// loadOrCompile takes a program from the disk cache, or else compiles it and leaves it there.
func (c *context) loadOrCompile(source string) (*program, error) {
	cache := diskcache.Named("opencl")
	if cache == nil {
		return c.compile(source)
	}
	key, ok := c.device.cacheKey(source)
	if !ok {
		return c.compile(source)
	}
	entry, seen := cache.Get(key)
	if b := (binary{}); json.Unmarshal(entry, &b) == nil {
		if p, err := c.load(b); err == nil {
			return p, nil
		}
	}
	p, err := c.compile(source)
	if err != nil {
		return nil, err
	}
	cache.Put(key, func() ([]byte, error) {
		// To give a binary, PoCL compiles every kernel once more, for groups of any size.
		// So an empty entry notes the first build, and only a program that comes back pays.
		if c.device.isPoCL() && !seen {
			return nil, nil
		}
		b, err := p.binary()
		if err != nil {
			return nil, err
		}
		return json.Marshal(b)
	})
	return p, nil
}

func (d *device) isPoCL() bool { return d.info.Platform == "Portable Computing Language" }

// cacheKey returns the key of everything that the result of building source
// depends on, or false if some of that is out of sight.
func (d *device) cacheKey(source string) (diskcache.Key, bool) {
	settings := driverSettings()
	remote := d.isPoCL() && strings.Contains(os.Getenv("POCL_DEVICES"), "remote") // its server has settings too
	if remote || readsOutside(source) || fileOption.MatchString(settings) {
		return diskcache.Key{}, false
	}
	platform, device := ask(clGetPlatformInfo, d.platform), ask(clGetDeviceInfo, d.id)
	key := diskcache.KeyOf(cacheFormat, runtime.GOOS, runtime.GOARCH,
		d.info.Platform, platform.text(platformVersion), device.text(driverVersion),
		d.info.Name, d.info.Version, device.text(deviceVendor), device.text(deviceExtensions),
		d.buildOptions, settings, source)
	return key, platform.err == nil && device.err == nil
}

// driverPrefixes start the names of the environment variables from which drivers
// take build options, or a choice of compiler or target.
var driverPrefixes = []string{
	"AMD_", "GPU_", "HSA_", // AMD
	"CL_", "IGC_", "NEO", "VOLCANO_", // Intel and Apple
	"CLC_", "CLOVER_", "RUSTICL_", // Mesa
	"CUDA_", "__NV_", // NVIDIA
	"CLVK_", "OCL_", "OCLGRIND_", "POCL_",
}

// driverSettings returns the part of the environment that is meant for drivers.
func driverSettings() string {
	settings := slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return !slices.ContainsFunc(driverPrefixes, func(prefix string) bool { return strings.HasPrefix(setting, prefix) })
	})
	slices.Sort(settings)
	return strings.Join(settings, "\x00")
}

var (
	// fileOption matches the compiler options that add a file to the source.
	fileOption = regexp.MustCompile(`[=\s]--?(include|imacros)`)
	lineSplice = regexp.MustCompile(`(\\|\?\?/)[ \t]*\r?\n`)
	// outside matches what makes the preprocessor look at a file or the clock.
	outside = regexp.MustCompile(`(?s)(#|%:|\?\?=)(\s|/\*.*?\*/)*(include|import|embed)|__has_(include|embed)|__(DATE|TIME|TIMESTAMP)__`)
)

// readsOutside reports whether the meaning of source may depend on more than its text.
func readsOutside(source string) bool {
	return outside.MatchString(lineSplice.ReplaceAllString(source, ""))
}
