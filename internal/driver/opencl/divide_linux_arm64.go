package opencl

// shareDivisionFaults keeps the saved action: division never faults on arm64.
func shareDivisionFaults(saved, _, _ action) action { return saved }
