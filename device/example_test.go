package device_test

import (
	"errors"
	"fmt"

	"github.com/sluice/sluice/device"
)

// A program takes the device's name from a flag. One that is missing is an error,
// and is never replaced by another.
func Example() {
	d, err := device.Find("host")
	fmt.Println(d.Info().Kind, err)

	_, err = device.Find("opencl:abacus")
	fmt.Println(errors.Is(err, device.ErrNotFound))
	// Output:
	// host <nil>
	// true
}
