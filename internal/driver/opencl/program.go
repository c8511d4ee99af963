package opencl

import (
	"crypto/rand"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/ffi"
)

type program struct {
	id     uintptr
	device *device
	// described is set if the program was made from a binary, of whose kernels a
	// driver may know less. It holds what the driver said when it had the source.
	described map[string]driver.KernelInfo
}

func (c *context) Build(source string) (driver.Program, error) {
	defer watchSignals()()
	p, err := c.loadOrCompile(source)
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (c *context) compile(source string) (*program, error) {
	// The line break is for drivers that refuse empty source.
	whole := source + "\n"
	if c.device.info.Platform == rusticl && readsOutside(source) {
		whole += "// " + rand.Text() + "\n" // Mesa's cache does not see that an included file has changed
	}
	text := ffi.String(whole)
	id, err := clCreateProgramWithSource.create(c.id, 1, ffi.Addr(&text), 0)
	runtime.KeepAlive(&text)
	if err != nil {
		return nil, err
	}
	p := &program{id: id, device: c.device}
	if err := p.build(); err != nil {
		if log := ask(clGetProgramBuildInfo, id, c.device.id).text(programBuildLog); log != "" {
			err = fmt.Errorf("%w\n%s", err, renumber(log, source))
		}
		return nil, errors.Join(err, p.Release())
	}
	return p, nil
}

func (p *program) build() error {
	options := ffi.String(p.device.buildOptions)
	defer runtime.KeepAlive(options)
	return clBuildProgram.call(p.id, 1, ffi.Addr(&p.device.id), ffi.Addr(options), 0, 0)
}

func (p *program) Release() error { return clReleaseProgram.call(p.id) }

func (p *program) Kernel(name string) (driver.Kernel, error) {
	holdSignals()
	defer releaseSignals()
	text := ffi.String(name)
	id, err := clCreateKernel.create(p.id, ffi.Addr(text))
	runtime.KeepAlive(text)
	if err != nil {
		return nil, fmt.Errorf("kernel %q: %w", name, err)
	}
	k := &kernel{id: id, name: name, variants: make(map[variant]bool)}
	if info, ok := p.described[name]; ok {
		k.info = info
	} else if k.info, err = describeKernel(id, p.device.id); err != nil {
		return nil, errors.Join(fmt.Errorf("kernel %q: %w", name, err), k.Release())
	}
	if slices.ContainsFunc(k.info.Params, func(p driver.Param) bool { return p.Type == "image2d_t" }) {
		k.info.MissingFormats = missingFormats(value[uintptr](ask(clGetProgramInfo, p.id), programContext))
	}
	k.bound = make([]binding, k.info.NumParams)
	return k, nil
}

func describeKernel(id, device uintptr) (driver.KernelInfo, error) {
	group, general := ask(clGetKernelWorkGroupInfo, id, device), ask(clGetKernelInfo, id)
	info := driver.KernelInfo{
		MaxGroup:      value[int](group, kernelWorkGroupSize),
		RequiredGroup: value[[3]int](group, kernelCompileWorkGroupSize),
		LocalMemory:   int(value[int64](group, kernelLocalMemSize)),
		NumParams:     int(value[uint32](general, kernelNumArgs)),
	}
	info.Params = describeParams(id, info.NumParams)
	return info, errors.Join(group.err, general.err)
}

var spaces = map[uint32]driver.Space{
	kernelArgAddressGlobal:   driver.Global,
	kernelArgAddressConstant: driver.Constant,
	kernelArgAddressLocal:    driver.Local,
}

// describeParams returns nil unless the driver can describe all n.
func describeParams(kernel uintptr, n int) []driver.Param {
	params := make([]driver.Param, n)
	for i := range params {
		q := ask(clGetKernelArgInfo, kernel, uintptr(i))
		p := driver.Param{
			Name:  q.text(kernelArgName),
			Type:  plainType(q.text(kernelArgTypeName)),
			Space: spaces[value[uint32](q, kernelArgAddressQualifier)],
		}
		switch {
		case strings.HasSuffix(p.Type, "*"):
			p.ReadOnly = p.Space == driver.Constant || value[uint64](q, kernelArgTypeQualifier)&kernelArgTypeConst != 0
		case strings.HasPrefix(p.Type, "image") && strings.HasSuffix(p.Type, "_t"):
			p.Space = driver.Global
			p.ReadOnly = value[uint32](q, kernelArgAccessQualifier) == kernelArgAccessReadOnly
		}
		if q.err != nil {
			return nil
		}
		params[i] = p
	}
	return params
}

// plainType spells a type as the specification says, which not all drivers do.
func plainType(declared string) string {
	var plain string
	for word := range strings.FieldsSeq(strings.ReplaceAll(declared, "*", " * ")) {
		switch strings.TrimPrefix(word, "__") {
		case "const", "volatile", "restrict", "global", "constant", "local", "private", "read_only", "write_only", "read_write":
		case "unsigned":
			plain += "u"
		case "struct", "union", "enum":
			plain += word + " "
		default:
			plain += word
		}
	}
	return plain
}
