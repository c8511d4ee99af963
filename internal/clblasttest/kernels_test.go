package clblasttest

import "github.com/sluice/sluice/kernel"

//go:generate go run github.com/sluice/sluice/cmd/sluice gen

//sluice:kernel
func shift(i kernel.Index, by float32, x kernel.InOut[float32]) { x[i] += by }
