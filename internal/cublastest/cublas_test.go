//go:build linux && (amd64 || arm64)

package cublastest

import (
	"errors"
	"fmt"
	"testing"

	"github.com/ebitengine/purego"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

// The functions of cublas_api.h that are used.
var (
	create    func(handle *uintptr) int32
	destroy   func(handle uintptr) int32
	setStream func(handle, stream uintptr) int32
	// Every int here is C's, of 32 bits.
	sgemm func(handle uintptr, transposeA, transposeB, m, n, k int,
		alpha *float32, a uintptr, aPitch int, b uintptr, bPitch int, beta *float32, c uintptr, cPitch int) int32
)

var errCUBLAS = errors.New("cuBLAS failed")

func check(status int32) error {
	if status != 0 {
		return fmt.Errorf("%w with status %d", errCUBLAS, status)
	}
	return nil
}

// task returns a command that only calls cuBLAS.
func task(call func() int32) queue.Group {
	return func(h *queue.Handler) { h.CUDATask(func(queue.Native) error { return check(call()) }) }
}

// pointer returns the address of an accessor's first element.
func pointer(mem uintptr, offset int) uintptr { return mem + 4*uintptr(offset) }

// product returns a command that adds the product of a, which is m by k, and b, which is k by n, to c.
// cuBLAS takes matrices by columns, so it is asked for the transpose.
func product(handle uintptr, m, n, k int, a, b, c *buffer.Buffer[float32]) queue.Group {
	return func(h *queue.Handler) {
		a, b, c := a.Read(h), b.Read(h), c.ReadWrite(h)
		h.CUDATask(func(native queue.Native) error {
			if err := check(setStream(handle, native.Queue())); err != nil {
				return err
			}
			one := new(float32(1))
			return check(sgemm(handle, 0, 0, n, m, k, one, pointer(b.Native(native)), n, pointer(a.Native(native)), k, one, pointer(c.Native(native)), n))
		})
	}
}

func load(t *testing.T) device.Device {
	d, err := device.Find("cuda")
	if err != nil {
		t.Skip(err)
	}
	for _, version := range []int{13, 12, 11} {
		var library uintptr
		if library, err = purego.Dlopen(fmt.Sprint("libcublas.so.", version), purego.RTLD_NOW|purego.RTLD_LOCAL); err == nil {
			purego.RegisterLibFunc(&create, library, "cublasCreate_v2")
			purego.RegisterLibFunc(&destroy, library, "cublasDestroy_v2")
			purego.RegisterLibFunc(&setStream, library, "cublasSetStream_v2")
			purego.RegisterLibFunc(&sgemm, library, "cublasSgemm_v2")
			return d
		}
	}
	t.Skip(err)
	return d
}

func TestACUDATaskIsOrderedLikeAnyCommand(t *testing.T) {
	r := sluicetest.NewRig(t, load(t))
	handle := new(uintptr)
	r.Do(task(func() int32 { return create(handle) }))
	defer r.Do(task(func() int32 { return destroy(*handle) }))

	// A scan writes a, the views start at odd places, and a reduction reads c.
	const m, n, k = 5, 7, 3
	all, total := buffer.New[float32](r.Graph, 1+m*k+k*n+m*n), buffer.New[float32](r.Graph, 1)
	a, b, c := all.Slice(1, 1+m*k), all.Slice(1+m*k, 1+m*k+k*n), all.Slice(1+m*k+k*n, all.Len())
	r.Submit(buffer.Fill(all, 1), reduction.InclusiveScan[reduction.Plus](a, a), reduction.ExclusiveScan[reduction.Plus](b, b),
		product(*handle, m, n, k, a, b, c), reduction.Sum(c, total))
	want, sum := make([]float32, m*n), float32(0)
	for i := range want {
		want[i] = 1
		for j := range k {
			want[i] += float32((i/n*k + j + 1) * (j*n + i%n))
		}
		sum += want[i]
	}
	for b, want := range map[*buffer.Buffer[float32]][]float32{c: want, total: {sum}} {
		got, err := b.Load(r.Ctx)
		r.OK(err)
		sluicetest.Same(t, "result", got, want)
	}

	r.Submit(product(*handle, -1, n, k, a, b, c))
	r.Is(r.Wait(), errCUBLAS)
}
