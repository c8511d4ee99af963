// Package host is the driver for the Go process itself: its memory is Go
// memory, and its lanes do their work before they return.
//
// The scheduler allocates, copies and fills through it. It runs host kernels
// on its own workers, in chunks, so that a task costs no hand-over to a lane.
package host

import (
	"errors"
	"math"
	"runtime"
	"sync"

	"github.com/sluice/sluice/internal/driver"
)

// Device is the host.
type Device struct{}

var info = sync.OnceValue(func() *driver.Info {
	const group = 1024
	memory := min(physicalMemory(), math.MaxInt)
	return &driver.Info{
		Name: "host", Platform: "Go", Version: runtime.Version(), Kind: driver.Host,
		Units: runtime.GOMAXPROCS(0), Memory: memory, MaxAlloc: memory,
		LocalMemory: 1 << 20, MaxGroup: group, MaxGroupDim: [3]int{group, group, group}, Align: 1,
		Float64: true, Atomics64: true, RunsGo: true,
		MaxImage: [2]int{math.MaxInt32, math.MaxInt32}, ImagePitchAlign: 1, ImageBaseAlign: 1,
	}
})

// unknownMemory stands in where the system does not say how much it has.
const unknownMemory = 1 << 40

// Info implements driver.Device.
func (Device) Info() *driver.Info { return info() }

// Open implements driver.Device.
func (Device) Open() (driver.Context, error) { return Context{}, nil }

// collected is an object that the garbage collector frees.
type collected struct{}

func (collected) Release() error { return nil }

// Memory is Go memory.
type Memory struct {
	collected
	Bytes    []byte
	rowPitch int // of an image
}

// Native implements driver.Memory.
func (*Memory) Native() uintptr { return 0 }

// Bytes returns the contents of memory that this driver made.
func Bytes(m driver.Memory) []byte { return m.(*Memory).Bytes }

// Context is the open host. Its zero value is ready to use.
type Context struct{ collected }

// Alloc implements driver.Context. The memory is zero.
func (Context) Alloc(size int) (driver.Memory, error) {
	m, err := Alloc(size)
	if err != nil {
		return nil, err
	}
	return m, nil
}

// Sub implements driver.Context.
func (Context) Sub(parent driver.Memory, s driver.Span) (driver.Memory, error) {
	return &Memory{Bytes: Bytes(parent)[s.Lo:s.Hi:s.Hi]}, nil
}

// Image implements driver.Context.
func (c Context) Image(shape driver.Image, over driver.Memory) (driver.Memory, error) {
	if over == nil {
		var err error
		if over, err = c.Alloc(shape.RowPitch * shape.Height); err != nil {
			return nil, err
		}
	}
	return &Memory{Bytes: Bytes(over), rowPitch: shape.RowPitch}, nil
}

// Build implements driver.Context. Launches bring their own Go code, so there
// is nothing to compile.
func (Context) Build(string) (driver.Program, error) { return program{}, nil }

// NewLane implements driver.Context.
func (Context) NewLane(bool) (driver.Lane, error) { return new(Lane), nil }

type program struct{ collected }

func (program) Kernel(string) (driver.Kernel, error) { return kernel{}, nil }

type kernel struct{ collected }

func (kernel) Info() *driver.KernelInfo {
	return &driver.KernelInfo{MaxGroup: info().MaxGroup, NumParams: -1}
}

var errNoGo = errors.New("the launch has no Go code")
