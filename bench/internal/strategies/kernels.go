package strategies

import (
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/stream"
)

//go:generate go run github.com/sluice/sluice/cmd/sluice gen

//sluice:kernel
func count(total kernel.InOut[float32]) { total[0]++ }

//sluice:kernel
func announce(total kernel.InOut[float32], out stream.Printer) {
	total[0]++
	out.Println("task", int(total[0]))
}

//sluice:kernel
func relay(total kernel.InOut[float32], temporary kernel.Overwrite[float32]) {
	for i := range temporary {
		temporary[i] = 1
	}
	total[0] += temporary[len(temporary)-1]
}
