package half_test

import (
	"log"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/emit/explain"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/kernel/half"
)

// TestMain has PoCL flush subnormal numbers, which it must be told before it starts. The other
// devices keep them.
func TestMain(m *testing.M) {
	if err := os.Setenv("POCL_EXTRA_BUILD_FLAGS", "-cl-denorms-are-zero"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

// convert rounds x to both formats, and widens what their buffers held. It also doubles x, to
// show whether the device flushes.
//
//sluice:kernel
func convert(i kernel.Index, x kernel.In[float32], h kernel.InOut[half.Float16], b kernel.InOut[half.BFloat16],
	fromH, fromB, twice kernel.Overwrite[float32],
) {
	fromH[i], fromB[i], twice[i] = h[i].Float32(), b[i].Float32(), x[i]+x[i]
	h[i], b[i] = half.ToFloat16(x[i]), half.ToBFloat16(x[i])
}

func load[T any](t *testing.T, b *buffer.Buffer[T]) []T {
	t.Helper()
	values, err := b.Load(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return values
}

func TestEveryDeviceConvertsAsPlainGoDoes(t *testing.T) {
	all := boundaries()
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		stride := 13 // This still takes in every value of 16 bits, and every kind of boundary.
		if sluicetest.IsFake(d) || sluicetest.Race() {
			stride = 499
		}
		var (
			x []float32
			h []half.Float16
			b []half.BFloat16
		)
		for i := 0; i < len(all); i += stride {
			x, h, b = append(x, all[i]), append(h, half.Float16{Bits: uint16(i)}), append(b, half.BFloat16{Bits: uint16(i)})
		}
		g, n := sluicetest.Graph(t), len(x)
		hs, bs := buffer.Clone(g, h), buffer.Clone(g, b)
		fromH, fromB, twice := buffer.New[float32](g, n), buffer.New[float32](g, n), buffer.New[float32](g, n)
		sluicetest.Submit(t, sluicetest.Queue(t, g, d), Convert(n, buffer.From(g, x), hs, bs, fromH, fromB, twice))

		gotH, gotB, gotFromH, gotFromB := load(t, hs), load(t, bs), load(t, fromH), load(t, fromB)
		bits := math.Float32bits
		for i := range n {
			if gotH[i] != half.ToFloat16(x[i]) || gotB[i] != half.ToBFloat16(x[i]) {
				t.Fatalf("%#08x rounds to %#04x and %#04x", bits(x[i]), gotH[i], gotB[i])
			}
			if bits(gotFromH[i]) != bits(h[i].Float32()) || bits(gotFromB[i]) != bits(b[i].Float32()) {
				t.Fatalf("%#04x widens to %#08x and %#08x", h[i], bits(gotFromH[i]), bits(gotFromB[i]))
			}
		}
		const subnormal = 5
		if sum := load(t, twice)[subnormal]; strings.Contains(d.Info().Platform, "Portable") && sum != 0 {
			t.Errorf("PoCL has not flushed twice %v, which is %v", x[subnormal], sum)
		}
	})
}

func TestTheConversionsAreVectorisedAtNoExtraCost(t *testing.T) {
	k, err := kir.Parse(convertIR)
	if err != nil {
		t.Fatal(err)
	}
	if verdict, notes := explain.Kernel(k); !strings.HasPrefix(verdict, "is vectorised") || len(notes) > 0 {
		t.Errorf("convert %s: %v", verdict, notes)
	}
}
