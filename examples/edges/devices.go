package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/device"
)

// findDevices returns the devices with the given names. Besides those that
// [device.Find] knows, "all" is every OpenCL device, and a name that is given
// again is the next device just like the first.
func findDevices(names []string) ([]device.Device, error) {
	if len(names) == 0 {
		d := device.Fastest()
		return []device.Device{d}, d.Err()
	}
	var devices []device.Device
	for _, name := range names {
		if strings.EqualFold(strings.TrimSpace(name), "all") {
			all, err := device.OpenCL()
			if err != nil {
				return nil, err
			}
			for _, d := range all {
				if !slices.Contains(devices, d) {
					devices = append(devices, d)
				}
			}
			continue
		}
		d, err := device.Find(name)
		if err == nil && slices.Contains(devices, d) {
			d, err = twin(d, devices)
		}
		if err != nil {
			return nil, err
		}
		devices = append(devices, d)
	}
	return devices, nil
}

// twin returns a device that has the name of d and is not yet used.
func twin(d device.Device, used []device.Device) (device.Device, error) {
	all, _ := device.OpenCL() // with none, there is no twin
	for _, other := range all {
		if other.String() == d.String() && !slices.Contains(used, other) {
			return other, nil
		}
	}
	return device.Device{}, fmt.Errorf("%w: %q is asked for more often than there are devices of that name", device.ErrNotFound, d)
}
