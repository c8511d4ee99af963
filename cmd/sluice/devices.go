package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/sluice/sluice/device"
)

// discover returns every device, and why there is none of OpenCL's or of CUDA's.
func discover() (all []device.Device, noOpenCL, noCUDA error) {
	others, noOpenCL := device.OpenCL()
	var cuda []device.Device
	gpu, noCUDA := device.Find("cuda:0")
	for err := noCUDA; err == nil; gpu, err = device.Find(fmt.Sprint("cuda:", len(cuda))) {
		cuda = append(cuda, gpu)
	}
	return slices.Concat([]device.Device{device.Host()}, cuda, others), noOpenCL, noCUDA
}

// devices lists the devices. To have none but the host is no error.
func devices(w io.Writer) error {
	all, noOpenCL, noCUDA := discover()
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "KIND\tNAME\tPLATFORM\tUNITS\tMEMORY\tFLOAT64")
	for _, d := range all {
		in := d.Info()
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\t%t\n", in.Kind, in.Name, in.Platform, in.Units, memory(in.Memory), in.Float64)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	printMissing(w, noOpenCL, noCUDA)
	best := device.Best()
	if err := best.Err(); err != nil {
		return err
	}
	fmt.Fprintf(w, "\ndevice.Best() is %s, and device.Fastest() is %s.\n", title(best), title(device.Fastest()))
	fmt.Fprintln(w, "Set SLUICE_DEVICE to host, gpu, opencl, opencl:NAME, cuda or cuda:N, where NAME is part of a")
	fmt.Fprintln(w, "device's name or of its platform's, and N counts the CUDA devices above from 0.")
	return nil
}

func printMissing(w io.Writer, noOpenCL, noCUDA error) {
	if noOpenCL != nil {
		fmt.Fprintf(w, "\nNo OpenCL: %v\n", noOpenCL)
	}
	if noCUDA != nil {
		fmt.Fprintf(w, "\nNo CUDA: %v\n", errors.Unwrap(noCUDA))
	}
}

// title tells a GPU that CUDA has from the same one in OpenCL.
func title(d device.Device) string {
	if d.Info().Platform == "CUDA" {
		return d.String() + " through CUDA"
	}
	return d.String()
}

func memory(bytes int64) string {
	if bytes <= 0 {
		return "unknown"
	}
	return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30))
}
