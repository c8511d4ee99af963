package gen_test

import (
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/emit/explain"
	"github.com/sluice/sluice/internal/gen"
)

// Each comment is the start of a verdict or of the notes for its line. Other lines have none.
const explained = `package p

import (
	"math"

	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/kernel/kmath"
	"github.com/sluice/sluice/reduction"
	"github.com/sluice/sluice/stream"
)

//sluice:kernel
func smooth(i kernel.Index, w, n int, x kernel.In[float32], y kernel.Out[float32]) { // is vectorised
	if i%w > 0 {
		y[i] = x[i-1] + x[min(i+1, n-1)] + x[(i+w)%n] + x[i/w] + x[2*i]
	}
	y[i] += 1/kmath.Sqrt(x[i]) + float32(math.Exp(float64(x[i])))
}

type view struct {
	from, to []float32
	*reduction.Var[float32, reduction.Plus]
}

func (v *view) move(i int) { v.to[i] = v.from[i] }

//sluice:kernel
func viewed(i kernel.Index, x kernel.In[float32], y kernel.Out[float32], sum *reduction.Var[float32, reduction.Plus]) { // is vectorised
	v := view{x, y, sum}
	v.move(i)
	v.Combine(v.from[i])
}

//sluice:kernel
func windows(p kernel.Index3, x kernel.WindowIn[float32], y kernel.WindowOut[float32]) { // is vectorised
	y.Plane(p.Z).Row(p.Y)[p.X] += x.Plane(p.Z).At(p.X+1, p.Y) + x.At(p.X, 0)
}

//sluice:kernel
func deposit(i kernel.Index, x kernel.In[float32], y kernel.InOut[float32]) { // is vectorised
	kernel.AtomicAdd(&y[0], kmath.Exp(x[i])) // an atomic operation runs for one item after another
}

//sluice:kernel
func dear(i kernel.Index, n int, at kernel.In[int32], x kernel.In[float32], y kernel.Out[float32]) { // is vectorised
	v := x[at[i]]                       // a check is made for each item; gathers from x
	v *= float32(1 / math.Sqrt(float64(v))) // computes in float64
	for j := range n {
		v += kmath.Sin(x[i+j]) // a check is left in a loop
	}
	y[i*n] = v // a check is made for each item; scatters to y
}

//sluice:kernel
func chase(i kernel.Index, next kernel.In[int], out kernel.Out[int]) { // is not vectorised, since vectors would be slower
	j := i
	for j > 0 { // items leave this loop at different times
		j = next[j] // a check is left in a loop; gathers from next
	}
	out[i] = j
}

//sluice:kernel
func twice(i kernel.Index, r *reduction.Array[float32, reduction.Plus]) { // is not vectorised, since an item gives several floats
	r.Combine(0, 1) // combines into an Array
	r.Combine(i, 2) // combines into an Array
}

//sluice:kernel
func talk(i kernel.Index, out stream.Printer) { // runs as Go, since it prints
	out.Println(i)
}

//sluice:kernel group=64
func phases(g kernel.Group, x kernel.InOut[int32]) { // is vectorised in 1 of its 1 phases
	for i := range g.Items() { // this phase is vectorised
		x[g.ID*g.Size+i]++
	}
}
`

func TestEachCostIsExplainedOnItsLine(t *testing.T) {
	t.Parallel()
	_, report, err := gen.Plan(newModule(t, map[string]string{"k.go": explained}), ".")
	if err != nil {
		t.Fatal(err)
	}
	got := make(map[int][]string)
	for _, k := range report.Kernels {
		verdict, notes := explain.Kernel(k.Kernel)
		got[k.Position.Line] = []string{verdict}
		for _, n := range notes {
			got[n.Line] = append(got[n.Line], n.Text)
		}
	}
	for i, line := range strings.Split(explained, "\n") {
		var want []string
		if _, comment, ok := strings.Cut(line, " // "); ok {
			want = strings.Split(comment, "; ")
		}
		matches := len(got[i+1]) == len(want)
		for j := range min(len(want), len(got[i+1])) {
			matches = matches && strings.HasPrefix(got[i+1][j], want[j])
		}
		if !matches {
			t.Errorf("for %s, got %q", line, got[i+1])
		}
	}
}
