package main

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/sluice/sluice/device"
)

// devices lists the devices. To have none but the host is no error.
func devices(w io.Writer) error {
	others, missing := device.OpenCL()
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "KIND\tNAME\tPLATFORM\tUNITS\tMEMORY\tFLOAT64")
	for _, d := range append([]device.Device{device.Host()}, others...) {
		in := d.Info()
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\t%t\n", in.Kind, in.Name, in.Platform, in.Units, memory(in.Memory), in.Float64)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if missing != nil {
		fmt.Fprintf(w, "\nNo OpenCL: %v\n", missing)
	}
	best := device.Best()
	if err := best.Err(); err != nil {
		return err
	}
	fmt.Fprintf(w, "\nThe default is %v. Set SLUICE_DEVICE to host, gpu, opencl or opencl:NAME,\n", best)
	fmt.Fprintln(w, "where NAME is part of a device's name or of its platform's.")
	return nil
}

func memory(bytes int64) string {
	if bytes <= 0 {
		return "unknown"
	}
	return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30))
}
