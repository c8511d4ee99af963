package fake

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/sluice/sluice/internal/driver/cuda/ptxsim"
	"github.com/sluice/sluice/internal/driver/ffi"
)

type module struct {
	uses
	code      *ptxsim.Module
	functions []uintptr
}

type kernel struct {
	uses
	*ptxsim.Kernel
	module *module
}

var moduleFunctions = []function{
	{"cuModuleLoadDataEx", currentContext, (*Library).load},
	{"cuModuleUnload", currentContext, func(l *Library, a args) Status {
		if m := find[module](l, a[0]); m != nil {
			for _, handle := range m.functions {
				delete(l.objects, handle)
			}
		}
		return destroy[module](l, a)
	}},
	{"cuModuleGetFunction", currentContext, (*Library).function},
	{"cuFuncGetAttribute", currentContext, func(l *Library, a args) Status {
		if k := find[kernel](l, a[2]); k != nil {
			return put(a[0], int32([]int{min(cmp.Or(k.MaxThreads, maxThreads), cmp.Or(l.KernelThreads, maxThreads)), k.Shared}[a[1]]))
		}
		return invalidHandle
	}},
	{"cuLaunchKernel", soundContext, func(l *Library, a args) Status {
		run := l.prepare(a[0], [3]int{int(a[1]), int(a[2]), int(a[3])}, [3]int{int(a[4]), int(a[5]), int(a[6])}, a[9])
		if run == nil {
			return InvalidValue
		}
		return l.enqueue(a[8], run.do, run.needs...)
	}},
}

var compiled sync.Map // by source, the function that returns its code

func compile(source string) (*ptxsim.Module, error) {
	once, _ := compiled.LoadOrStore(source, sync.OnceValues(func() (*ptxsim.Module, error) {
		code, err := ptxsim.Parse(source)
		return code, errors.Join(err, assemble(source))
	}))
	return once.(func() (*ptxsim.Module, error))()
}

// assemble runs ptxas, which must be there in CI.
func assemble(source string) error {
	path, err := exec.LookPath("ptxas")
	if err != nil && os.Getenv("CI") == "" {
		return nil
	} else if err != nil {
		return fmt.Errorf("CI needs ptxas: %w", err)
	}
	ptxas := exec.Command(path, "--gpu-name=sm_90", "--opt-level=0", "--warning-as-error", "--output-file="+os.DevNull, "-") //nolint:noctx // it ends by itself
	ptxas.Stdin = strings.NewReader(source)
	if out, err := ptxas.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

func (l *Library) load(a args) Status {
	l.mu.Unlock()
	code, err := compile(readString(a[1]))
	l.mu.Lock()
	if err == nil {
		return l.create(a[0], &module{code: code})
	}
	if a[2] != 2 || read[[2]uint32](a[3]) != [2]uint32{5, 6} {
		return l.violate(InvalidValue, "the options are not a log and its size")
	}
	log := read[[2]uintptr](a[4])
	copy(ffi.Bytes(log[0], int(log[1]-1)), err.Error())
	return invalidPTX
}

func (l *Library) function(a args) Status {
	m := find[module](l, a[1])
	if m == nil {
		return invalidHandle
	}
	k := m.code.Kernel(readString(a[2]))
	if k == nil {
		return notFound
	}
	status := l.create(a[0], &kernel{Kernel: k, module: m})
	m.functions = append(m.functions, l.handles)
	return status
}

// prepare returns the work of a launch, with a copy of its parameters, or nil. A kernel can reach only the
// allocations that those point into.
func (l *Library) prepare(function uintptr, grid, block [3]int, parameters uintptr) *work {
	k := find[kernel](l, function)
	if k == nil {
		return nil
	}
	if grid[0] > l.MaxGrid[0] || grid[1] > l.MaxGrid[1] || grid[2] > l.MaxGrid[2] || k.Shared > maxShared {
		l.violate(InvalidValue, "a grid of %v, with %d bytes of shared memory, is too large", grid, k.Shared)
		return nil
	}
	w, launch := &work{needs: []object{k.module}}, ptxsim.Launch{Grid: grid, Block: block}
	var reachable []*allocation
	for i, p := range k.Params {
		value := ffi.Bytes(read[uintptr](parameters+uintptr(8*i)), p.Size)
		launch.Params = append(append(launch.Params, make([]byte, p.Offset-len(launch.Params))...), value...)
		if p.Size != 8 {
			continue
		}
		if m := l.holder(uintptr(binary.LittleEndian.Uint64(value)), 0); m != nil {
			reachable, w.needs = append(reachable, m), append(w.needs, m)
		}
	}
	launch.Memory = func(address uint64) (uint64, []byte) {
		i := slices.IndexFunc(reachable, func(m *allocation) bool { return address-uint64(m.address) < uint64(len(m.data)) })
		if i < 0 {
			return 0, nil
		}
		return uint64(reachable[i].address), reachable[i].data
	}
	w.do = func() {
		if err := k.Run(launch); err != nil {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.sticky = l.violate(IllegalAddress, "%w", err)
		}
	}
	return w
}
