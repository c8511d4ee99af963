package kerneltest

import (
	"syscall"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/native"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/reduction"
)

//sluice:kernel
func locate(i kernel.Index, x kernel.In[uint8], sum *reduction.Var[int, reduction.Plus]) {
	if x[i] != 0 {
		sum.Combine(i + int(x[len(x)-1-i%2]))
	}
}

func TestIndicesBeyond32BitsAreRight(t *testing.T) {
	if native.Lanes() == 0 || testing.Short() {
		t.Skip("it would take too long")
	}
	// Pages that are never written take no memory.
	const n = 1<<31 + 1001
	x, err := syscall.Mmap(-1, 0, n, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE|syscall.MAP_NORESERVE)
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { _ = syscall.Munmap(x) })
	x[5], x[1<<31+2], x[n-1] = 1, 1, 9
	r := newRig(t, device.Host())
	sum := buffer.New[int](r.g, 1)
	r.run(Locate(n, buffer.From(r.g, x), sum))
	expect(r, sum, 5+(1<<31+2+9)+(n-1+9))
}
