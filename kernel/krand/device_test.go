package krand_test

import (
	"math"
	"strings"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/emit/explain"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/kernel/krand"
)

// results is the number of them that draw gives for each item.
const results = 7

// draw calls every method. IntN rejects a different number of words in each item, so the lanes of
// a vector come to the end of a block at different times.
//
//sluice:kernel
func draw(i kernel.Index, n int, seed, first uint64, bound int, out kernel.Overwrite[uint64]) {
	r := krand.New(seed, first+uint64(i))
	out[i] = r.Uint64()
	out[n+i] = uint64(math.Float32bits(r.Float32()))
	out[2*n+i] = math.Float64bits(r.Float64())
	out[3*n+i] = uint64(math.Float32bits(r.NormFloat32()))
	out[4*n+i] = math.Float64bits(r.NormFloat64())
	out[5*n+i] = uint64(r.IntN(bound))
	out[6*n+i] = uint64(r.Uint32())
}

func checkAgainstPlainGo(t *testing.T, d device.Device, n int, options ...graph.Option) {
	t.Helper()
	const seed = 0xfeedfacecafebeef
	r := sluicetest.NewRig(t, d, options...)
	out, want := buffer.New[uint64](r.Graph, results*n), make([]uint64, results*n)
	for k, bound := range []int{6, 1<<31 + 1, 1<<32 + 1, math.MaxInt} {
		first := uint64(k)<<62 - uint64(n/2) // The streams carry into their upper half.
		r.Submit(Draw(n, n, seed, first, bound, out))
		for i := range n {
			draw(i, n, seed, first, bound, want)
		}
		got, err := out.Load(t.Context())
		r.OK(err)
		for at := range want {
			if got[at] != want[at] {
				t.Fatalf("with the bound %d, result %d of item %d is %#x, want %#x", bound, at/n, at%n, got[at], want[at])
			}
		}
	}
}

func TestEveryDeviceDrawsWhatPlainGoDoes(t *testing.T) {
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		checkAgainstPlainGo(t, d, sluicetest.Rounds(d, 1009))
	})
}

func TestTheNumberOfWorkersMakesNoDifference(t *testing.T) {
	for _, workers := range []int{1, 3} {
		checkAgainstPlainGo(t, device.Host(), 10_007, graph.Workers(workers))
	}
}

func TestIntNFailsAKernelUnlessItsBoundIsPositive(t *testing.T) {
	r := sluicetest.NewRig(t, device.Host())
	for _, n := range []int{0, -1} {
		r.Submit(Draw(1, 1, 0, 0, n, buffer.New[uint64](r.Graph, results)))
		r.Is(r.Wait(), kernel.ErrDivide)
	}
}

//sluice:kernel
func advance(i kernel.Index, streams kernel.InOut[krand.Rand], out kernel.Overwrite[uint32]) {
	r := streams[i]
	out[i] = r.Uint32()
	streams[i] = r
}

func TestABufferCarriesStreamsFromOneLaunchToTheNext(t *testing.T) {
	streams, want := make([]krand.Rand, 100), make([]uint32, 100)
	for i := range streams {
		streams[i] = krand.New(7, uint64(i))
	}
	r := sluicetest.NewRig(t, device.Host())
	saved, out := buffer.Clone(r.Graph, streams), buffer.New[uint32](r.Graph, len(streams))
	for range 6 {
		r.Submit(Advance(len(streams), saved, out))
		for i := range streams {
			want[i] = streams[i].Uint32()
		}
	}
	got, err := out.Load(t.Context())
	r.OK(err)
	sluicetest.Same(t, "the sixth words", got, want)
}

func TestTypicalKernelsAreVectorised(t *testing.T) {
	for _, text := range []string{walkIR, drawIR} {
		k, err := kir.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		if verdict, notes := explain.Kernel(k); !strings.HasPrefix(verdict, "is vectorised") {
			t.Errorf("%s %s: %v", k.Name, verdict, notes)
		}
	}
}

func TestADeviceWhoseFMARoundsTwiceIsRefused(t *testing.T) {
	d, _ := sluicetest.Strict(t, func(info *driver.Info) { info.UnfusedFMA64 = true })
	r := sluicetest.NewRig(t, d)
	r.Refuses(Draw(1, 1, 0, 0, 6, buffer.New[uint64](r.Graph, results)), device.ErrUnsupported, "rounds twice")
}
