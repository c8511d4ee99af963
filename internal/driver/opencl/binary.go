package opencl

import (
	"errors"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/ffi"
)

// Constants of cl.h, without their prefix.
const (
	programBinarySizes = 0x1165
	programBinaries    = 0x1166
	programKernelNames = 0x1168
)

// A binary is a built program in a form that outlives its context.
type binary struct {
	Code    []byte // in the driver's own format
	Kernels map[string]driver.KernelInfo
}

var errNoBinary = errors.New("no usable binary")

// binary returns what is needed to make p again without its source.
func (p *program) binary() (binary, error) {
	names, err := p.kernelNames()
	if err != nil {
		return binary{}, err
	}
	b := binary{Kernels: make(map[string]driver.KernelInfo)}
	for _, name := range names {
		k, err := p.Kernel(name)
		if err != nil {
			return binary{}, err
		}
		b.Kernels[name] = *k.Info()
		if err := k.Release(); err != nil {
			return binary{}, err
		}
	}
	// Both properties have an element for each device, and a context has one.
	q := ask(clGetProgramInfo, p.id)
	size := value[int](q, programBinarySizes)
	if size <= 0 {
		return binary{}, errors.Join(errNoBinary, q.err)
	}
	b.Code = make([]byte, size)
	code := &b.Code[0]
	q.get(programBinaries, ffi.SizeOf[*byte](), ffi.Addr(&code), 0)
	runtime.KeepAlive(&code)
	return b, q.err
}

// load makes a program from a binary, which must be intact: a driver may crash on one that is not.
func (c *context) load(b binary) (*program, error) {
	if len(b.Code) == 0 {
		return nil, errNoBinary
	}
	size, code := len(b.Code), &b.Code[0]
	id, err := clCreateProgramWithBinary.create(c.id, 1, ffi.Addr(&c.device.id), ffi.Addr(&size), ffi.Addr(&code), 0)
	runtime.KeepAlive(&size)
	runtime.KeepAlive(&code)
	if err != nil {
		return nil, err
	}
	p := &program{id: id, device: c.device, described: b.Kernels}
	if err := p.build(); err != nil {
		return nil, errors.Join(err, p.Release())
	}
	if names, err := p.kernelNames(); err != nil || !slices.Equal(names, slices.Sorted(maps.Keys(b.Kernels))) {
		return nil, errors.Join(errNoBinary, err, p.Release())
	}
	return p, nil
}

// kernelNames returns the names of all the kernels, sorted.
func (p *program) kernelNames() ([]string, error) {
	q := ask(clGetProgramInfo, p.id)
	names := strings.FieldsFuncSeq(q.text(programKernelNames), func(r rune) bool { return r == ';' })
	return slices.Sorted(names), q.err
}
