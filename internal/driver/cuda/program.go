package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strconv"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/ffi"
)

// A program is a module.
type program struct {
	context *context
	id      uintptr
	source  string
}

func (c *context) Build(source string) (driver.Program, error) {
	const errorLog, errorLogSize = 5, 6
	image, log := ffi.String(source), make([]byte, 16<<10)
	options, values := &[...]uint32{errorLog, errorLogSize}, &[...]uintptr{ffi.Addr(&log[0]), uintptr(len(log))}
	id, err := get[uintptr](c.call, cuModuleLoadDataEx, ffi.Addr(image), uintptr(len(options)), ffi.Addr(options), ffi.Addr(values))
	runtime.KeepAlive([]any{image, options, values, log})
	switch {
	case err == nil:
		return &program{c, id, source}, nil
	case errors.Is(err, driver.ErrOutOfMemory), errors.Is(err, driver.ErrLost):
		return nil, err
	}
	return nil, fmt.Errorf("%w: %w\n%s", driver.ErrBuild, err, text(log))
}

func (p *program) Release() error { return released(p.context.call(cuModuleUnload, p.id)) }

// A kernel is a function, which goes with its module.
type kernel struct {
	id    uintptr
	name  string
	info  driver.KernelInfo
	sizes []int // of its parameters
}

// The driver API tells neither a function's parameters nor the size that it demands of a block. So
// those are read from its heading.
var (
	heading   = regexp.MustCompile(`\.entry\s+([\w$]+)\s*\(([^)]*)\)\s*(?:\.reqntid\s+(\d+),\s*(\d+),\s*(\d+))?`)
	parameter = regexp.MustCompile(`\.[bsuf](\d+)\s+[\w$]+(?:\[(\d+)\])?`)
)

func (p *program) Kernel(name string) (driver.Kernel, error) {
	symbol := ffi.String(name)
	id, err := get[uintptr](p.context.call, cuModuleGetFunction, p.id, ffi.Addr(symbol))
	if runtime.KeepAlive(symbol); err != nil {
		return nil, fmt.Errorf("kernel %q: %w", name, err)
	}
	const maxThreads, sharedSize = 0, 1
	most, mostErr := get[int32](p.context.call, cuFuncGetAttribute, maxThreads, id)
	local, localErr := get[int32](p.context.call, cuFuncGetAttribute, sharedSize, id)
	if err := cmp.Or(mostErr, localErr); err != nil {
		return nil, fmt.Errorf("kernel %q: %w", name, err)
	}
	k := &kernel{id: id, name: name, info: driver.KernelInfo{MaxGroup: int(most), LocalMemory: int(local), NumParams: -1}}
	for _, h := range heading.FindAllStringSubmatch(p.source, -1) {
		if h[1] != name {
			continue
		}
		k.info.RequiredGroup = [3]int{number(h[3]), number(h[4]), number(h[5])}
		for _, param := range parameter.FindAllStringSubmatch(h[2], -1) {
			k.sizes = append(k.sizes, number(param[1])/8*max(number(param[2]), 1))
		}
	}
	return k, nil
}

// number returns the value of some digits, or 0 for none.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func (k *kernel) Info() *driver.KernelInfo { return &k.info }

func (*kernel) Release() error { return nil }
