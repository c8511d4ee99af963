//go:build linux && (amd64 || arm64)

package clblasttest

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/ebitengine/purego"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/queue"
)

// The functions and constants of clblast_c.h that are used.
var (
	sgemm func(layout, transposeA, transposeB int32, m, n, k int,
		alpha float32, a uintptr, aOffset, aPitch int, b uintptr, bOffset, bPitch int,
		beta float32, c uintptr, cOffset, cPitch int, queue, event *uintptr) int32
	overrideParameters func(device uintptr, kernel string, precision int32, n int, names **byte, values *int) int32
	clearCache         func() int32
)

const rowMajor, asIs, single = 101, 111, 32

var errCLBlast = errors.New("CLBlast failed")

// product returns a command that adds the product of a, which is m by k, and b,
// which is k by n, to c.
func product(m, n, k int, a, b, c *buffer.Buffer[float32]) queue.Group {
	return func(h *queue.Handler) {
		a, b, c := a.Read(h), b.Read(h), c.ReadWrite(h)
		h.NativeTask(func(native queue.Native) error {
			aMem, aOffset := a.Native(native)
			bMem, bOffset := b.Native(native)
			cMem, cOffset := c.Native(native)
			clQueue := native.Queue()
			status := sgemm(rowMajor, asIs, asIs, m, n, k,
				1, aMem, aOffset, k, bMem, bOffset, n, 1, cMem, cOffset, n, &clQueue, nil)
			if status != 0 {
				return fmt.Errorf("%w with status %d", errCLBlast, status)
			}
			return nil
		})
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// load loads CLBlast and returns the devices to use it on.
func load(t *testing.T) []device.Device {
	devices, err := device.OpenCL()
	var library uintptr
	if err == nil {
		library, err = purego.Dlopen("libclblast.so.1", purego.RTLD_NOW|purego.RTLD_LOCAL)
	}
	if err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	check(t, err)
	purego.RegisterLibFunc(&sgemm, library, "CLBlastSgemm")
	purego.RegisterLibFunc(&overrideParameters, library, "CLBlastOverrideParameters")
	purego.RegisterLibFunc(&clearCache, library, "CLBlastClearCache")
	return devices
}

// useSmallTiles replaces CLBlast's tuned tiles, whose unrolled loops take PoCL
// many seconds to compile.
func useSmallTiles(native queue.Native) error {
	for kernel, parameters := range map[string]map[string]int{
		"XgemmDirect": {
			"WGD": 2, "KWID": 1, "MDIMAD": 2, "MDIMCD": 2, "NDIMBD": 2, "NDIMCD": 2, "VWMD": 1, "VWND": 1, "PADA": 0, "PADB": 0,
		},
		"Xgemm": {
			"GEMMK": 0, "KREG": 1, "KWG": 2, "KWI": 1, "MWG": 2, "NWG": 2, "MDIMA": 2, "MDIMC": 2, "NDIMB": 2, "NDIMC": 2,
			"SA": 0, "SB": 0, "STRM": 0, "STRN": 0, "VWM": 1, "VWN": 1,
		},
	} {
		var names []*byte
		var values []int
		for name, value := range parameters {
			names, values = append(names, &[]byte(name + "\x00")[0]), append(values, value)
		}
		if status := overrideParameters(native.Device(), kernel, single, len(names), &names[0], &values[0]); status != 0 {
			return fmt.Errorf("%w with status %d", errCLBlast, status)
		}
	}
	return nil
}

// All the cases share a graph, because CLBlast compiles once for each context.
func TestANativeTaskIsOrderedLikeAnyCommand(t *testing.T) {
	for _, d := range load(t) {
		t.Run(d.String(), func(t *testing.T) {
			g := graph.New()
			defer func() {
				// CLBlast's programs would otherwise keep the context alive.
				if err := g.Wait(t.Context()); err != nil || clearCache() != 0 {
					t.Errorf("clearing CLBlast's cache: %v", err)
				}
				if err := g.Close(); err != nil || g.Stats().Live() != 0 {
					t.Errorf("closing gave %v and left %+v", err, g.Stats())
				}
			}()
			q, err := queue.New(g, d)
			check(t, err)
			host, err := queue.New(g, device.Host())
			check(t, err)
			check(t, q.Submit(func(h *queue.Handler) { h.NativeTask(useSmallTiles) }))
			check(t, q.Wait(t.Context()))

			t.Run("whole buffers", func(t *testing.T) { wholeBuffers(t, q, host) })
			t.Run("views", func(t *testing.T) { views(t, q, host) })
			t.Run("failure", func(t *testing.T) { failure(t, q) })
		})
	}
}

const m, n, k = 5, 7, 3

// numbers returns small integers, whose products are exact.
func numbers(count int) []float32 {
	x := make([]float32, count)
	for i := range x {
		x[i] = float32(i*7%11 - 5)
	}
	return x
}

// submit puts a product behind kernels that write its operands, and ahead of
// kernels that write them again, on the device and on the host.
func submit(t *testing.T, q, host *queue.Queue, a, b, c *buffer.Buffer[float32]) {
	check(t, errors.Join(
		q.Submit(Shift(m*k, 1, a)),
		host.Submit(Shift(k*n, 2, b)),
		q.Submit(product(m, n, k, a, b, c)),
		host.Submit(Shift(m*k, -1, a)),
		q.Submit(Shift(k*n, -2, b)),
		q.Submit(Shift(m*n, 0.5, c)),
	))
}

// model does to c what submit does.
func model(a, b, c []float32) {
	for i := range m * n {
		for j := range k {
			c[i] += (a[i/n*k+j] + 1) * (b[j*n+i%n] + 2)
		}
		c[i] += 0.5
	}
}

func holds(t *testing.T, b *buffer.Buffer[float32], want []float32) {
	t.Helper()
	got, err := b.Load(t.Context())
	if check(t, err); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func wholeBuffers(t *testing.T, q, host *queue.Queue) {
	as, bs, cs := numbers(m*k), numbers(k*n), numbers(m*n)
	a, b, c := buffer.Clone(q.Graph(), as), buffer.Clone(q.Graph(), bs), buffer.Clone(q.Graph(), cs)
	for range 10 {
		submit(t, q, host, a, b, c)
		model(as, bs, cs)
	}
	holds(t, c, cs)
}

// views starts the matrices at odd places in one buffer, the rest of which must
// stay as it was.
func views(t *testing.T, q, host *queue.Queue) {
	want := numbers(120)
	all := buffer.Clone(q.Graph(), want)
	submit(t, q, host, all.Slice(1, 1+m*k), all.Slice(19, 19+k*n), all.Slice(50, 110).Slice(3, 3+m*n))
	model(want[1:], want[19:], want[53:])
	holds(t, all, want)
}

func failure(t *testing.T, q *queue.Queue) {
	small, c := buffer.New[float32](q.Graph(), 1), buffer.New[float32](q.Graph(), m*n)
	check(t, q.Submit(product(m, n, 1000, small, small, c)))
	if _, err := c.Load(t.Context()); !errors.Is(err, errCLBlast) {
		t.Errorf("reading the result of a failed task gave %v", err)
	}
	if err := q.Wait(t.Context()); err != nil && !errors.Is(err, errCLBlast) {
		t.Errorf("waiting gave %v", err)
	}
}
