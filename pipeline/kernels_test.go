package pipeline_test

import "github.com/sluice/sluice/kernel"

//go:generate go run github.com/sluice/sluice/cmd/sluice gen

// addQuotient reads its output, so it shows what an earlier item left there.
//
//sluice:kernel
func addQuotient(i kernel.Index, x kernel.In[int32], by int32, out kernel.InOut[int32]) {
	out[i] += x[i] / by
}
