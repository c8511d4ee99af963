package kerneltest

import (
	"math"
	"sync/atomic"

	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/stream"
)

//sluice:kernel
func saxpy(i kernel.Index, a float32, x kernel.In[float32], y kernel.InOut[float32]) {
	y[i] += a * x[i]
}

//sluice:kernel
func spmv(row kernel.Index, starts, columns kernel.In[int32], values, x kernel.In[float64], y kernel.Overwrite[float64]) {
	var sum float64
	for j, end := starts[row], starts[row+1]; j < end; j++ {
		sum += values[j] * x[columns[j]]
	}
	y[row] = sum
}

//sluice:kernel
func stencil(at kernel.Index2, width, height int, in kernel.In[float32], out kernel.Out[float32]) {
	if at.X == 0 || at.Y == 0 || at.X == width-1 || at.Y == height-1 {
		return
	}
	i := at.X + at.Y*width
	out[i] = 0.25 * (in[i-1] + in[i+1] + in[i-width] + in[i+width])
}

//sluice:kernel
func number(at kernel.Index3, size [3]int, out kernel.Overwrite[[3]int]) {
	size[0] *= at.Y + at.Z*size[1] // each item has its own copy
	out[at.X+size[0]] = [3]int{at.X, at.Y, at.Z}
}

//sluice:kernel
func mirror(at kernel.Index2, in kernel.ImageIn[[4]uint8], out kernel.ImageOut[float32]) {
	out.Set(at.X, at.Y, out.At(at.X, at.Y)+brightness(in, in.Width-1-at.X, at.Y))
}

func brightness(m kernel.ImageIn[[4]uint8], x, y int) (sum float32) {
	for _, channel := range m.At(x, y) {
		sum += float32(channel)
	}
	return
}

type walk struct{ first, row, plane int }

// stride has only indices that can be checked for a whole range at once.
//
//sluice:kernel
func stride(at kernel.Index3, w walk, from, bias kernel.In[int32], to kernel.Out[int32]) {
	start := w.first + at.Z*w.plane
	to[at.X+4*(at.Y+5*at.Z)] = from[start-(-1)*at.Y*w.row+at.X] + bias[at.Z]
}

type celsius float32

//sluice:kernel T=float64,celsius,int8
func scale[T ~float32 | ~float64 | ~int8](i kernel.Index, by T, x kernel.InOut[T]) {
	x[i] = twice(box[T]{x[i]}.get())*by + T(3)
}

type box[T any] struct{ v T }

func (b box[T]) get() T { return b.v }

func twice[T ~float32 | ~float64 | ~int8](x T) T { return 2 * x }

//sluice:kernel
func length(i kernel.Index, x kernel.InOut[float32]) {
	if !math.IsNaN(float64(x[i])) && math.Abs(float64(x[i])) > 0.5 {
		x[i] = float32(math.Sqrt(float64(x[i]))) + float32(int(-math.Ceil(-float64(x[i]))))
	}
}

type tally struct {
	count     atomic.Int64
	sum, bits uint32
	wide      uint64
	most      int32
	last      int32
}

//sluice:kernel
func count(i kernel.Index, t kernel.InOut[tally], tickets kernel.Out[bool]) {
	tickets[t[0].count.Add(1)-1] = true
	atomic.AddUint32(&t[0].sum, uint32(i))
	atomic.OrUint32(&t[0].bits, 1<<(i%20))
	atomic.OrUint64(&t[0].wide, 1<<(i%50))
	atomic.StoreInt32(&t[0].last, 7)
	for {
		old := atomic.LoadInt32(&t[0].most)
		if old >= int32(i) || atomic.CompareAndSwapInt32(&t[0].most, old, int32(i)) {
			return
		}
	}
}

//sluice:kernel
func report(out stream.Printer, x float32, n int8) {
	const marks = "%d \"`\\??/ é"
	out.Println("x is", x, n, uint64(n), x > 0)
	out.Print(marks, 1, "\n")
}

// The faults of the kernel below.
const (
	noFault = iota
	readBefore
	writeAfter
	arrayIndex
	sliceBounds
	helperIndex
	pixelIndex
	endlessLoop
	quotient
	remainder
	negativeShift
)

//sluice:kernel
func misbehave(i kernel.Index, fault, zero int, x kernel.InOut[int32], m kernel.ImageOut[uint8]) {
	var a [4]int32
	switch fault {
	case readBefore:
		x[i] = x[int8(zero-1)]
	case writeAfter:
		x[len(x)+i] = 1
	case arrayIndex:
		a[4+zero] = 1
	case sliceBounds:
		x[:len(x)+1][len(x)] = 1
	case helperIndex:
		set(x[:1], 1)
	case pixelIndex:
		m.Set(m.Width, 0, 1)
	case endlessLoop:
		for j := len(x); x[j] != 12345; j++ {
			a[0]++
		}
	case quotient:
		x[i] /= int32(zero)
	case remainder:
		x[i] = int32(uint8(i) % uint8(zero))
	case negativeShift:
		x[i] <<= zero - 1
	}
	x[i] += a[0]
}

func set(x []int32, i int) { x[i] = 1 }

//sluice:kernel unchecked name=uncheckedGather
func gather(i kernel.Index, from kernel.In[uint16], at kernel.In[int], to kernel.Overwrite[uint16]) {
	to[i] = from[at[i]]
}

type half struct{ float, uint int32 }

// dot has names that OpenCL C, or the generated Go, has its own uses for.
//
//sluice:kernel
func dot(n kernel.Index, local, queue int32, _ bool, h half, kernel kernel.Out[int32]) {
	global, __constant, NAN, größe, chunk, args := local, queue, h.float, h.uint, n, 1 //nolint:revive // the names are the point
	kernel[chunk] = global + __constant*NAN + größe*int32(args)
}
