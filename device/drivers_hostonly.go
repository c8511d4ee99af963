//go:build hostonly

package device

import (
	"errors"

	"github.com/sluice/sluice/internal/driver"
)

var openCLDevices, cudaDevices = leftOut, leftOut

func leftOut() ([]driver.Device, error) {
	return nil, errors.New("the program was built with the tag hostonly, which leaves out the GPU drivers")
}
