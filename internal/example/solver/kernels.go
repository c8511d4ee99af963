package solver

import (
	"math"

	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/reduction"
)

//go:generate go run github.com/sluice/sluice/cmd/sluice gen

// An iteration is the four kernels below, in order. Once the status is no longer
// running they change nothing, so the host can submit iterations ahead of knowing
// whether they are needed.

// A status says whether the solver goes on, or why not.
type status int32

const (
	running status = iota
	converged
	exhausted  // the iterations ran out
	indefinite // some direction has no positive curvature
	diverged   // the residual grew beyond what a matrix of full rank allows
	overflowed
)

// norms are the residual's squared lengths: plain, and preconditioned.
type norms struct{ RR, RZ float64 }

// state is the solver's scalars. It stays on the device.
type state struct {
	Norms      norms
	Beta       float64
	Goal       float64 // for Norms.RR
	Ceiling    float64 // for Norms.RZ
	Iterations int
	Limit      int // for Iterations
	Status     status
}

// multiply sets q = A p, and sums the curvature p·q.
//
//sluice:kernel name=multiplyGroup
func multiply(i kernel.Index, s kernel.In[state], starts, columns kernel.In[int32], values, p kernel.In[float64],
	q kernel.Out[float64], curvature *reduction.Var[float64, reduction.Plus],
) {
	if s[0].Status != running {
		return
	}
	row := columns[starts[i]:starts[i+1]]
	weights := values[starts[i]:][:len(row)]
	var sum float64
	for k, j := range row {
		sum += weights[k] * p[j]
	}
	q[i] = sum
	curvature.Combine(p[i] * sum)
}

// descend moves x along p to the lowest point, and updates and measures the
// residual r. The preconditioner is scale, the inverse of A's diagonal.
//
//sluice:kernel name=descendGroup
func descend(i kernel.Index, s kernel.In[state], curvature, scale, p, q kernel.In[float64],
	x, r kernel.InOut[float64], rr, rz *reduction.Var[float64, reduction.Plus],
) {
	if s[0].Status != running || curvature[0] <= 0 {
		return
	}
	alpha := s[0].Norms.RZ / curvature[0]
	x[i] += alpha * p[i]
	rest := r[i] - alpha*q[i]
	r[i] = rest
	rr.Combine(rest * rest)
	rz.Combine(rest * rest * scale[i])
}

// decide counts the iteration, and settles whether there is another.
//
//sluice:kernel name=decideGroup
func decide(s kernel.InOut[state], curvature, rr, rz kernel.In[float64]) {
	if s[0].Status == running {
		s[0] = after(s[0], curvature[0], norms{RR: rr[0], RZ: rz[0]})
	}
}

// after returns the state that follows an iteration.
func after(s state, curvature float64, next norms) state {
	s.Iterations++
	switch {
	case curvature <= 0:
		s.Status = indefinite
		return s
	case !finite(curvature) || !finite(next.RR) || !finite(next.RZ):
		s.Status = overflowed
		return s
	case next.RR <= s.Goal:
		s.Status = converged
	case next.RZ > s.Ceiling:
		s.Status = diverged
	case s.Iterations >= s.Limit:
		s.Status = exhausted
	}
	s.Beta = next.RZ / s.Norms.RZ
	s.Norms = next
	return s
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// turn makes p the next direction.
//
//sluice:kernel name=turnGroup
func turn(i kernel.Index, s kernel.In[state], scale, r kernel.In[float64], p kernel.InOut[float64]) {
	if s[0].Status == running {
		p[i] = scale[i]*r[i] + s[0].Beta*p[i]
	}
}
