//go:build !hostonly

package device

import (
	"github.com/sluice/sluice/internal/driver/cuda"
	"github.com/sluice/sluice/internal/driver/opencl"
)

var openCLDevices, cudaDevices = opencl.Devices, cuda.Devices
