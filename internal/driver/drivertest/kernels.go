package drivertest

import (
	_ "embed" // for the PTX
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/raw"
)

// Each kernel is here in each dialect, and as the Go of its launch.
var sources = [...]string{driver.OpenCLC: openCLC, driver.PTX: ptx}

//go:embed kernels.ptx
var ptx string

const openCLC = `
kernel void add(global uint *x, uint k) {
	if (x) x[get_global_id(0)] += k;
}

kernel void fail(global uint *traps, uint slot, uint code) {
	if (code && get_global_id(0) == 0) traps[slot] = code;
}

// Reverses each group's part of a row.
kernel void reverse(global uint *x, local uint *tile) {
	size_t i = get_global_id(0) + get_global_size(0) * (get_global_id(1) + get_global_size(1) * get_global_id(2));
	size_t row = get_local_size(0) * get_local_id(1);
	tile[row + get_local_id(0)] = x[i];
	barrier(CLK_LOCAL_MEM_FENCE);
	x[i] = tile[row + get_local_size(0) - 1 - get_local_id(0)];
}

#ifdef __IMAGE_SUPPORT__
kernel void first_channel(read_only image2d_t image, global float *out) {
	int2 p = (int2)(get_global_id(0), get_global_id(1));
	out[p.y * get_global_size(0) + p.x] = read_imagef(image, p).x;
}
#endif

kernel __attribute__((reqd_work_group_size(4, 2, 1)))
void declared(global float *out, global const unsigned int *restrict in, constant float4 *c, local int *l, const long n) {
	volatile local float own[64];
	own[get_local_id(0) + n] = in[0] + c[0].x + l[0];
	barrier(CLK_LOCAL_MEM_FENCE);
	out[0] = own[in[1]];
}
`

// group is the one group size of most launches, as a driver may compile for each.
const group = 16

func memoryArg(m driver.Memory) driver.Arg { return driver.Arg{Kind: driver.MemoryArg, Memory: m} }

func valueArg(v uint32) driver.Arg { return driver.Arg{Kind: driver.ValueArg, Value: raw.BytesOf(&v)} }

// add adds v to n words, or does nothing if x is nil.
func add(k driver.Kernel, x driver.Memory, n int, v uint32) *driver.Launch {
	return &driver.Launch{
		Kernel: k, Args: []driver.Arg{memoryArg(x), valueArg(v)}, Dims: 1, Global: [3]int{n}, Group: [3]int{group},
		Go: func(memory [][]byte) error {
			if memory[0] != nil {
				for i := range n {
					raw.Slice[uint32](memory[0])[i] += v
				}
			}
			return nil
		},
	}
}

// A trapCode is a trap's code on a driver that runs Go.
type trapCode uint32

func (c trapCode) Error() string { return fmt.Sprint("trap ", uint32(c)) }

// fail traps with a code, unless that is zero.
func fail(k driver.Kernel, tag uint64, code uint32) *driver.Launch {
	return &driver.Launch{
		Kernel: k, Args: []driver.Arg{{Kind: driver.TrapArg}, valueArg(code)}, Tag: tag,
		Dims: 1, Global: [3]int{1}, Group: [3]int{1},
		Go: func([][]byte) error {
			if code != 0 {
				return trapCode(code)
			}
			return nil
		},
	}
}

// reverse reverses every 4 of 8×4×3 words.
func reverse(k driver.Kernel, x driver.Memory) *driver.Launch {
	return &driver.Launch{
		Kernel: k, Args: []driver.Arg{memoryArg(x), {Kind: driver.LocalArg, Size: 4 * 2 * 4}},
		Dims: 3, Global: [3]int{8, 4, 3}, Group: [3]int{4, 2, 1},
		Go: func(memory [][]byte) error {
			for four := range slices.Chunk(raw.Slice[uint32](memory[0]), 4) {
				slices.Reverse(four)
			}
			return nil
		},
	}
}

// firstChannel stores the first channel of each pixel.
func firstChannel(k driver.Kernel, image driver.Memory, s driver.Image, out driver.Memory) *driver.Launch {
	return &driver.Launch{
		Kernel: k, Args: []driver.Arg{memoryArg(image), memoryArg(out)},
		Dims: 2, Global: [3]int{s.Width, s.Height}, Group: [3]int{group, 1},
		Go: func(memory [][]byte) error {
			out := raw.Slice[float32](memory[1])
			for i := range out {
				pixel := memory[0][i/s.Width*s.RowPitch+i%s.Width*s.Format.Size():]
				if out[i] = float32(pixel[0]) / 255; s.Format >= driver.GrayFloat {
					out[i] = raw.Slice[float32](pixel)[0]
				}
			}
			return nil
		},
	}
}
