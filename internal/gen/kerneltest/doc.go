// Package kerneltest tests generated kernels, on every device, against the Go
// functions that they came from.
package kerneltest

//go:generate go run github.com/sluice/sluice/cmd/sluice gen
