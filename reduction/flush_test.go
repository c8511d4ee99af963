package reduction_test

import (
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/reduction"
)

//sluice:kernel
func extremes(x kernel.In[float32], out kernel.Overwrite[float32]) {
	out[0], out[1], out[2] = min(x[0], x[1]), max(x[0], x[1]), x[0]+x[1]
}

// PoCL flushes denormals if it is told to before it starts, so the test runs itself again.
func TestAMinimumOrMaximumIsOneOfItsInputsWhereDenormalsFlush(t *testing.T) {
	const variable, flush = "POCL_EXTRA_BUILD_FLAGS", "-cl-denorms-are-zero"
	if os.Getenv(variable) != flush {
		again := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		again.Env = append(os.Environ(), variable+"="+flush)
		if out, err := again.CombinedOutput(); err != nil {
			t.Fatalf("%v:\n%s", err, out)
		}
		return
	}
	sluicetest.EachOpenCL(t, func(t *testing.T, d device.Device) {
		// Their bits give a third number whether they are joined or intersected.
		small, large := math.Float32frombits(0b0101), math.Float32frombits(0b1100)
		r := newRig(t, d)
		x, out := holding(r, slices.Repeat([]float32{small, large}, 100)...), holding[float32](r, 1, 1, 1, 1, 1)
		r.submit(Extremes(x, out.Slice(0, 3)))
		r.submit(reduction.Min(x, out.Slice(3, 4)))
		r.submit(reduction.Max(x, out.Slice(4, 5)))
		got := load(r, out)
		if strings.Contains(d.Info().Platform, "Portable") && got[2] != 0 {
			t.Errorf("PoCL has not flushed the sum %v", got[2])
		}
		for i, v := range slices.Delete(got, 2, 3) {
			if v != small && v != large && v != 0 {
				t.Errorf("result %d is %v, which is neither %v nor %v", i, v, small, large)
			}
		}
	})
}
