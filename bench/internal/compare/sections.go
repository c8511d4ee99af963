// Package compare runs Sluice beside its peers and judges the figures against
// the project's targets.
package compare

import "slices"

// A Section is a group of comparisons that need the same machine and peers.
type Section struct {
	Name, Title string
	comparisons []comparison
}

func (s Section) onGPU() bool {
	return slices.ContainsFunc(s.comparisons, func(c comparison) bool { return c.sluice.subject == gpu || c.sluice.subject == cuda })
}

// A subject is who runs a workload: a peer, or Sluice in some setting.
type subject struct {
	peer     string // empty for Sluice
	device   string
	settings string // the peer whose environment Sluice borrows
	replay   bool
}

// A trial is one process to run. Comparisons that name the same trial share it.
type trial struct {
	subject
	workload string
	tasks    int // 0 means the workload's own number
}

func (t trial) name() string {
	if t.peer == "" {
		return "sluice " + t.workload
	}
	return t.peer
}

// A comparison sets a figure of Sluice's against the best of some rivals'.
type comparison struct {
	sluice trial
	rivals []trial
	metric Metric
	target float64 // for the ratio or, with no rivals, for the figure; 0 means none
}

var (
	host   = subject{device: "host"}
	replay = subject{device: "host", replay: true}
	intel  = subject{device: "opencl:intel", settings: "opencl-intel"}
	gpu    = subject{device: "gpu"}
	cuda   = subject{device: "cuda"}

	graphs        = []string{"chain", "spread", "readers", "stencil"}
	granularities = []string{"metg", "metg-64", "metg-256"}
)

const (
	// A launch on a GPU takes so long that fewer give as steady a figure.
	gpuTasks = 20_000
	// So does a pass over a large array on the host.
	hostPasses = 3
	// The runtime allocates a little as it starts goroutines and fills pools, so
	// no allocation for each submit means fewer than one in a thousand.
	noAllocations = 0.001
)

// Sections lists what can be compared.
var Sections = []Section{
	{"host", "Host", slices.Concat(
		versus(host, 0, append(graphs, "roundtrip", "reduce-small"), Time, 1, "openmp-llvm", "taskflow"),
		versus(host, 0, []string{"metg"}, Granularity, 1, "openmp-llvm"),
		versus(host, 0, []string{"metg"}, Granularity, 1, "taskflow"),
		versus(host, 0, []string{"reduce-large"}, Bandwidth, 0.95,
			"openmp-gnu", "openmp-llvm", "tbb", "sycl-kernel-chunked", "opencl-intel", "opencl-pocl"),
	)},
	{"replay", "Host, replaying a recording", versus(replay, 0, graphs, Time, 0, "taskflow-replay")},
	{"memory", "Host, 10 million tasks with no wait", slices.Concat(
		versus(host, 10_000_000, []string{"chain", "readers"}, Resident, 32),
		versus(host, 10_000_000, []string{"chain", "readers"}, Allocations, noAllocations),
	)},
	{"sycl", "Host, beside DPC++", versus(host, 0, graphs, Time, 0.1, "sycl-kernel")},
	{"intel", "Intel's OpenCL driver for processors", slices.Concat(
		versus(intel, 0, graphs, Time, 0.6, "sycl-kernel", "sycl-kernel-inorder"),
		versus(intel, 0, []string{"reduce-small"}, Time, 0.6, "sycl-kernel", "sycl-kernel-inorder", "sycl-kernel-chunked"),
	)},
	{"gpu", "GPU", slices.Concat(
		versus(gpu, gpuTasks, []string{"chain", "stencil", "roundtrip"}, Time, 1.15, "opencl-nvidia"),
		versus(gpu, 0, []string{"reduce-large"}, Bandwidth, 0.95, "cuda"),
		versus(gpu, 0, []string{"upload"}, Bandwidth, 3, "opencl-nvidia"),
	)},
	{"cuda", "CUDA", slices.Concat(
		versus(cuda, gpuTasks/2, []string{"chain", "stencil"}, Time, 1.15, "cuda"),
		versus(cuda, gpuTasks/2, []string{"roundtrip"}, Time, 1.2, "cuda"),
		versus(cuda, 0, []string{"ripple"}, Time, 1.2, "cuda"),
		versus(cuda, 0, []string{"saxpy", "jacobi"}, Time, 1.05, "cuda"),
		versusOnePass(cuda, 0, 1.25, "cuda"),
		versus(cuda, 0, []string{"transfer"}, Upload, 1.25, "cuda"),
		versus(cuda, 0, []string{"transfer"}, Download, 1.25, "cuda"),
		versus(cuda, 0, []string{"cg-file", "cg-poisson"}, Time, 1, "cusparse"),
	)},
	{"cub", "Reductions and algorithms on CUDA", versusCUB(cuda, 1)},
	{"cub-opencl", "Reductions and algorithms on NVIDIA's OpenCL", versusCUB(gpu, 2)},
	{"fusion", "Host, replaying kernels that fuse", versusOnePass(host, hostPasses, 1.5, "openmp-gnu")},
	{"scaling", "Host, with many cores", slices.Concat(
		versus(host, 0, granularities, Granularity, 0.5, "taskflow"),
		[]comparison{beside("submitters", "spread", 1.0/3)},
		versus(host, 0, []string{"reduce-large"}, Bandwidth, 0, "openmp-gnu"),
	)},
	{"scaling-replay", "Host, with many cores, replaying a recording", versus(replay, 0, granularities, Granularity, 1, "taskflow-replay")},
	{"costs", "Host, other kinds of task", []comparison{beside("events", "chain", 2), beside("host-tasks", "goroutines", 3)}},
}

// versus compares Sluice with peers on each of some workloads.
func versus(s subject, tasks int, workloads []string, m Metric, target float64, peers ...string) []comparison {
	var list []comparison
	for _, w := range workloads {
		c := comparison{sluice: trial{s, w, tasks}, metric: m, target: target}
		for _, p := range peers {
			c.rivals = append(c.rivals, trial{subject{peer: p}, w, tasks})
		}
		list = append(list, c)
	}
	return list
}

// versusOnePass compares seven steps and a sum with a peer that only reads and writes the data once.
func versusOnePass(s subject, tasks int, target float64, peer string) []comparison {
	list := versus(s, tasks, []string{"steps", "steps-sum"}, Time, target)
	for i := range list {
		list[i].rivals = []trial{{subject{peer: peer}, "pass", tasks}}
	}
	return list
}

// versusCUB compares reductions and algorithms with CUB's. The targets are some multiple of those for CUDA.
func versusCUB(s subject, slack float64) []comparison {
	own := versus(s, 0, []string{"reducer", "variance"}, Time, 1.1*slack)
	for i := range own {
		own[i].rivals = []trial{{subject{peer: "cub"}, "sum", 0}}
	}
	return slices.Concat(
		versus(s, 0, []string{"sum"}, Time, 1.03*slack, "cub"),
		own,
		versus(s, 0, []string{"argmax"}, Time, 1.1*slack, "cub"),
		versus(s, 0, []string{"histogram", "scan", "compact"}, Time, 1.25*slack, "cub"),
		versus(s, 0, []string{"sort"}, Time, 1.5*slack, "cub"),
		versus(s, 0, []string{"reduce-small"}, Time, 1.25*slack, "cuda"),
	)
}

// beside compares two of Sluice's own workloads.
func beside(workload, plain string, target float64) comparison {
	return comparison{sluice: trial{host, workload, 0}, rivals: []trial{{host, plain, 0}}, metric: Time, target: target}
}
