package gen_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

var (
	seed    = flag.Uint64("random.seed", 1, "the seed of the first random kernel; each next one has the next")
	kernels = flag.Int("random.kernels", 20, "how many random kernels to try")
	every   = flag.Int("random.opencl", 7, "run one in so many on OpenCL and CUDA too, or none for 0")
	binary  = flag.String("random.binary", "", "keep their program, and its source, at this absolute path and the seed")
)

// Each kernel runs as plain Go, as portable Go, as machine code of each width and on OpenCL, over ranges
// of several sizes, with a page that cannot be touched at one end of each buffer. Floats must
// agree bit for bit, but for the payload of a NaN. If an item fails in plain Go, the
// command must fail, and name such an item.
func TestRandomKernelsGiveWhatPlainGoGives(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the guard pages need Linux")
	}
	t.Parallel()
	const batch = 250
	for first := *seed; first < *seed+uint64(*kernels); first += batch {
		t.Run(fmt.Sprint("from seed ", first), func(t *testing.T) {
			t.Parallel()
			var w writer
			w.program(first, min(batch, int(*seed+uint64(*kernels)-first)))
			// The path lets the program use the strict driver, which runs the portable Go.
			dir := newModuleAt(t, self+"/random", map[string]string{"main.go": read(t, "testdata", "compare.go.txt"), "kernels.go": w.String()})
			generate(t, dir)
			program := filepath.Join(dir, "random")
			if *binary != "" {
				program = fmt.Sprint(*binary, first)
				write(t, "/", program+".go.txt", w.String())
			}
			if out, err := goCommand(t, dir, "build", "-gcflags=-l", "-ldflags=-s", "-o", program); err != nil {
				t.Fatalf("%v: %s, for:\n%s", err, out, listing(w.String()))
			}
			for settings, every := range map[string]int{"": *every, "cpu.avx512f=off": 0} {
				run := exec.CommandContext(t.Context(), program, fmt.Sprint("-opencl=", every))
				run.Env = append(os.Environ(), "GODEBUG="+settings)
				out, err := run.CombinedOutput()
				if t.Logf("with GODEBUG=%s:\n%s", settings, out); err != nil {
					t.Fatalf("%v, for:\n%s", err, listing(w.String()))
				}
			}
		})
	}
}

// listing returns a program if it is short enough to read.
func listing(program string) string {
	if strings.Count(program, "//sluice:kernel") > 1 {
		return "(run a kernel's seed alone, with -random.kernels=1, to see it)"
	}
	return program
}

var (
	integers = []string{"int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "int", "uint"}
	floats   = []string{"float32", "float64"}
	numbers  = append(append([]string{}, floats...), integers...)
)

// A writer writes random kernels that end, have no races, and have one meaning.
//
// Each has the inputs in0 to in2, which are three times as long as the range and a little
// more; the outputs out0 to out2 and states, of which an item touches only its own element;
// and the numbers w, n and c, which are the range's width, its items, and a small number.
type writer struct {
	*rand.Rand
	strings.Builder
	names   int
	in, out [3]string // their types
	reduces bool
	risky   bool     // some items may fail
	indices []string // small integers in scope, which may follow the item's index
	helpers []helper // that can be called
	vars    []string // the type of each variable in scope; v<i> is the i-th
	loops   []int    // the labels in scope
	exit    string   // a statement that leaves the function or the phase
	pure    bool     // this is a helper, which has only s and its variables
}

type helper struct{ name, typ string }

func (w *writer) printf(format string, args ...any) { fmt.Fprintf(w, format+"\n", args...) }

func (w *writer) pick(list ...string) string { return list[w.IntN(len(list))] }

func (w *writer) name() int {
	w.names++
	return w.names
}

func (w *writer) program(first uint64, kernels int) {
	w.printf("package main\nimport (\"math\"; \"math/bits\"; \"sync/atomic\")")
	for _, pkg := range []string{"kernel", "kernel/kmath", "queue", "reduction"} {
		w.printf("import %q", self+"/"+pkg)
	}
	w.printf("var _, _, _, _, _ = math.Pi, bits.Len, atomic.AddInt32, kmath.Abs[float32], reduction.Accumulate")
	var list []string
	for k := range uint64(kernels) {
		w.Rand = rand.New(rand.NewPCG(first+k, 0))
		list = append(list, w.kernel(first+k))
	}
	w.printf("var kernels = []subject{\n%s}", strings.Join(list, ""))
}

// kernel writes one, and returns its entry in the list.
func (w *writer) kernel(seed uint64) string {
	w.reduces, w.risky, w.helpers = w.IntN(3) == 0, w.IntN(5) == 0, nil
	params := "w, n, c int, value state, states kernel.InOut[state], counts kernel.InOut[int64]"
	args := "e.width, e.items, e.small, e.value, get[state](e, 6), get[int64](e, 7)"
	for i := range w.in {
		w.in[i], w.out[i] = w.pick(numbers...), w.pick(numbers...)
		params += fmt.Sprintf(", in%d kernel.In[%s], out%[1]d kernel.InOut[%[3]s]", i, w.in[i], w.out[i])
		args += fmt.Sprintf(", get[%s](e, %d), get[%s](e, %d)", w.in[i], i, w.out[i], 3+i)
	}
	for range w.IntN(3) {
		w.helpers = append(w.helpers, w.helper())
	}
	plain, launched := args, strings.ReplaceAll(args, "get[", "share[")
	if w.reduces {
		params += ", sum *reduction.Var[int64, reduction.Plus], span *reduction.Var[extent, union]" +
			", bins *reduction.Array[int32, reduction.Plus], total *reduction.Var[float32, reduction.Plus]" +
			", totals *reduction.Array[float64, reduction.Plus]"
		plain += ", &r.sum, &r.span, &r.bins, &r.total, &r.totals"
		launched += ", share[int64](e, 8), share[extent](e, 9), share[int32](e, 10), share[float32](e, 11), share[float64](e, 12)"
	}
	dims, group, index := 1+w.IntN(5)/3+w.IntN(8)/7, [2]int{1, 1}, ""
	if w.pure, w.vars = false, nil; w.IntN(4) == 0 {
		group, index = w.groupKernel(seed, params)
		dims = 1 + min(group[1]-1, 1)
	} else {
		index = w.itemKernel(seed, dims, params)
	}
	return fmt.Sprintf("{%d, %d, %d, %t,\nfunc(e *env, at kernel.Index3, r *reducers) { k%[1]d(%[5]s, %s) },\n"+
		"func(e *env) queue.Group { return K%[1]d(%[7]s, %s) }},\n",
		seed, dims, group[0]*group[1], w.reduces, index, plain, strings.Join([]string{"e.size.X", "e.size.Y", "e.size.Z"}[:dims], ", "), launched)
}

// itemKernel writes one, and returns its first argument.
func (w *writer) itemKernel(seed uint64, dims int, params string) string {
	w.printf("//sluice:kernel\nfunc k%d(at kernel.%s, %s) {", seed, []string{"Index", "Index2", "Index3"}[dims-1], params)
	w.printf("%s", []string{"id, x, y := at, at, 0", "id, x, y := at.X+w*at.Y, at.X, at.Y", "id, x, y := at.X+w*(at.Y+3*at.Z), at.X, at.Z"}[dims-1])
	w.exit = "return"
	w.item(2+w.IntN(10), w.IntN(3))
	w.printf("}")
	return []string{"at.X", "kernel.Index2{X: at.X, Y: at.Y}", "at"}[dims-1]
}

// item writes the code for one item, whose id, x and y have been declared.
func (w *writer) item(statements, depth int) {
	w.printf("%s\n_, _, _, _ = id, x, y, s", w.pick("s := &states[id]", "own := value\ns := &own", "var own state\ns := &own"))
	w.indices = []string{"id", "id", "id", "x", "y", "c"}
	w.block(statements, depth)
	for i, t := range w.out {
		w.printf("out%d[%s] += %s", i, ownIndex(i), w.number(t, 1))
	}
}

// ownIndex returns the item's element of an output. The last is in reverse.
func ownIndex(output int) string { return []string{"id", "id", "n-1-id"}[output] }

// helper writes a function that changes its own copy of its arguments.
func (w *writer) helper() helper {
	t, name := w.pick(numbers...), fmt.Sprint("f", w.name())
	w.pure, w.vars, w.exit = true, []string{t}, "return v0"
	w.printf("func %s(s *state, v0 %s) %[2]s {", name, t)
	w.block(2, 1)
	w.printf("return %s\n}", w.number(t, 2))
	return helper{name, t}
}
