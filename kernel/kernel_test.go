package kernel_test

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver/strict"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

const source = `
kernel void spread(int first, global int *to) { to[get_global_id(0)] = first + get_global_id(0); }

kernel void reverse(global const int *from, global int *to) {
  to[get_global_id(0)] = from[get_global_size(0) - 1 - get_global_id(0)];
}

kernel void flip(local int *tile, global int *x) {
  size_t i = get_local_id(0);
  tile[i] = x[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  x[get_global_id(0)] = tile[get_local_size(0) - 1 - i];
}

__attribute__((reqd_work_group_size(4, 1, 1)))
kernel void sizes(global int *x) { x[get_global_id(0)] = get_local_size(0); }
`

type (
	spreadArgs struct {
		first int32
		to    kernel.Scratch[int32]
	}
	reverseArgs struct {
		from kernel.Scratch[int32]
		to   buffer.Writer[int32]
	}
	flipArgs struct {
		tile kernel.Local[int32]
		x    buffer.Writer[int32]
	}
	oneBuffer struct{ x buffer.Writer[int32] }
)

var (
	spread = kernel.Define(kernel.Spec[spreadArgs]{Name: "spread", OpenCL: source, Host: func(a *spreadArgs, c queue.Chunk) {
		for i := c.Lo; i < c.Hi; i++ {
			a.to.Slice()[i] = a.first + int32(i)
		}
	}})
	reverse = kernel.Define(kernel.Spec[reverseArgs]{Name: "reverse", OpenCL: source, Host: func(a *reverseArgs, c queue.Chunk) {
		for i := c.Lo; i < c.Hi; i++ {
			a.to.Slice()[i] = a.from.Slice()[a.to.Len()-1-i]
		}
	}})
	flip  = kernel.Define(kernel.Spec[flipArgs]{Name: "flip", OpenCL: source})
	sizes = kernel.Define(kernel.Spec[oneBuffer]{Name: "sizes", OpenCL: source})
)

func open(t *testing.T, d device.Device) (*graph.Graph, *queue.Queue) {
	g := sluicetest.Graph(t)
	return g, sluicetest.Queue(t, g, d)
}

func expect[T comparable](t *testing.T, b *buffer.Buffer[T], want ...T) {
	t.Helper()
	if got, err := b.Load(t.Context()); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and error %v, want %v", got, err, want)
	}
}

func refused(t *testing.T, q *queue.Queue, kind error, text string, group queue.Group) {
	t.Helper()
	if err := q.Submit(group); !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %v with %q", err, kind, text)
	}
}

// once launches a new kernel on one item.
func once[A any](spec kernel.Spec[A], args func(*queue.Handler) A) queue.Group {
	return func(h *queue.Handler) { kernel.Define(spec).Launch(h, queue.Range1(1), args(h)) }
}

func TestThenRunsAfterTheLaunchWithTheSameScratch(t *testing.T) {
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		sluicetest.HandWritten(t, d)
		const n = 70001
		g, q := open(t, d)
		out, want := buffer.New[int32](g, n), make([]int32, n)
		sluicetest.Submit(t, q, func(h *queue.Handler) {
			scratch := kernel.NewScratch[int32](h, n)
			spread.Launch(h, queue.Range1(n), spreadArgs{5, scratch})
			reverse.Then(h, queue.Range1(n), reverseArgs{scratch, out.Overwrite(h)})
		})
		for i := range want {
			want[i] = int32(5 + n - 1 - i)
		}
		expect(t, out, want...)
	})
}

func TestWorkGroupsHaveTheirSizeAndTheirOwnLocalMemory(t *testing.T) {
	sluicetest.EachOpenCL(t, func(t *testing.T, d device.Device) {
		g, q := open(t, d)
		x := buffer.From(g, []int32{1, 2, 3, 4, 5, 6, 7, 8})
		flipping := func(r queue.Range, tile int) queue.Group {
			return func(h *queue.Handler) { flip.Launch(h, r, flipArgs{kernel.Local[int32](tile), x.ReadWrite(h)}) }
		}
		sizing := func(r queue.Range) queue.Group {
			return func(h *queue.Handler) { sizes.Launch(h, r, oneBuffer{x.Write(h)}) }
		}
		fours := queue.Range1(8).InGroups(4)
		sluicetest.Submit(t, q, flipping(fours, 4))
		expect(t, x, 4, 3, 2, 1, 8, 7, 6, 5)
		sluicetest.Submit(t, q, sizing(queue.Range1(4)))
		expect(t, x, 4, 4, 4, 4, 8, 7, 6, 5)

		refused(t, q, graph.ErrInvalid, "not a multiple", flipping(queue.Range1(8).InGroups(3), 4))
		refused(t, q, device.ErrUnsupported, "too large", flipping(queue.Range1(1<<20).InGroups(1<<20), 4))
		refused(t, q, graph.ErrInvalid, "0 elements of local memory", flipping(fours, 0))
		refused(t, q, device.ErrUnsupported, "more local memory", flipping(fours, 1<<62))
		refused(t, q, graph.ErrInvalid, "requires work-groups", sizing(queue.Range1(8).InGroups(2)))
		refused(t, q, graph.ErrInvalid, "requires work-groups", sizing(queue.Range1(6)))
	})
}

// pair is the arguments of a kernel with two parameters.
type pair[A, B any] struct {
	a A
	b B
}

func call[A, B any](name string, a func(*queue.Handler) A, b func(*queue.Handler) B) queue.Group {
	return once(kernel.Spec[pair[A, B]]{Name: name, OpenCL: source}, func(h *queue.Handler) pair[A, B] { return pair[A, B]{a(h), b(h)} })
}

func zero[T any](*queue.Handler) (v T) { return v }

func TestArgumentsAreCheckedAgainstTheParameters(t *testing.T) {
	sluicetest.EachOpenCL(t, func(t *testing.T, d device.Device) {
		g, q := open(t, d)
		ints, floats, image := buffer.New[int32](g, 1), buffer.New[float32](g, 1), buffer.NewImage[uint8](g, 1, 1)
		for text, group := range map[string]queue.Group{
			`a needs a parameter like "long", but parameter first is "int"`:  call("spread", zero[int], ints.Write),
			`a needs a parameter like "uint"`:                                call("spread", zero[uint32], ints.Write),
			`like "global float*", but parameter to is "global int*"`:        call("spread", zero[int32], floats.Write),
			`like "global const int*", but parameter to is "global int*"`:    call("spread", zero[int32], ints.Read),
			`like "write_only image2d_t"`:                                    call("spread", zero[int32], image.Write),
			`like "global int*", but parameter tile is "local int*"`:         call("flip", ints.Write, ints.Write),
			"the arguments have 2 fields, but the OpenCL C has 1 parameters": call("sizes", ints.Write, ints.Write),
		} {
			refused(t, q, graph.ErrInvalid, text, group)
		}
		sluicetest.Submit(t, q, call("spread", func(*queue.Handler) int32 { return 9 }, ints.Write))
		expect(t, ints, 9)
	})
}

func TestABuildErrorHoldsTheLogWithTheUsersLineNumbers(t *testing.T) {
	sluicetest.EachOpenCL(t, func(t *testing.T, d device.Device) {
		_, q := open(t, d)
		broken := once(kernel.Spec[struct{}]{Name: "k", OpenCL: "kernel void k() {\n\n  misspelt = 1;\n}"}, zero)
		refused(t, q, kernel.ErrBuild, "misspelt", broken)
		refused(t, q, kernel.ErrBuild, ":3:", broken)
		if err := q.Submit(once(kernel.Spec[struct{}]{Name: "absent", OpenCL: source}, zero)); err == nil || !strings.Contains(err.Error(), `"absent"`) {
			t.Errorf("a name that the program lacks gave %v", err)
		}
	})
}

func TestMistakesAreErrorsAtSubmit(t *testing.T) {
	g, q := open(t, device.Host())
	x, one := buffer.New[int32](g, 1), queue.Range1(1)
	var stale reverseArgs
	sluicetest.Submit(t, q, func(h *queue.Handler) { stale = reverseArgs{kernel.NewScratch[int32](h, 1), x.Write(h)} })
	for text, group := range map[string]queue.Group{
		"argument to is unset":      func(h *queue.Handler) { spread.Launch(h, one, spreadArgs{}) },
		"in another command group":  func(h *queue.Handler) { reverse.Launch(h, one, stale) },
		"Then must follow":          func(h *queue.Handler) { spread.Then(h, one, spreadArgs{}) },
		"is negative":               func(h *queue.Handler) { spread.Launch(h, queue.Range1(-1), spreadArgs{}) },
		"not made by kernel.Define": func(h *queue.Handler) { new(kernel.Def[int]).Launch(h, one, 0) },
		"cannot have -1 elements":   func(h *queue.Handler) { kernel.NewScratch[int](h, -1) },
		"scratch element":           func(h *queue.Handler) { kernel.NewScratch[*int](h, 1) },
		"are not a struct":          once(kernel.Spec[int]{}, zero),
		"argument b: type []int":    once(kernel.Spec[pair[int, []int]]{}, zero),
		"a later version":           once(kernel.Spec[struct{}]{Generated: 99}, zero),
	} {
		refused(t, q, graph.ErrInvalid, text, group)
	}
	refused(t, q, device.ErrUnsupported, "no Go body", func(h *queue.Handler) { sizes.Launch(h, one, oneBuffer{x.Write(h)}) })
}

func TestAKernelWithOnlyGoIsRefusedByOpenCL(t *testing.T) {
	sluicetest.EachOpenCL(t, func(t *testing.T, d device.Device) {
		_, q := open(t, d)
		refused(t, q, device.ErrUnsupported, "no OpenCL C", once(kernel.Spec[struct{}]{Host: func(*struct{}, queue.Chunk) {}}, zero))
	})
}

func TestADeviceWithoutFloat64RefusesOnlyWhatNeedsIt(t *testing.T) {
	d, _ := sluicetest.Strict(t, strict.NoFloat64())
	g, q := open(t, d)
	with := func(source string) queue.Group {
		return once(kernel.Spec[struct{}]{Name: "k", OpenCL: source, Host: func(*struct{}, queue.Chunk) {}}, zero)
	}
	narrow, wide := buffer.New[float32](g, 1), buffer.New[float64](g, 1)
	refused(t, q, device.ErrUnsupported, "float64", with("kernel void k() { double2 x; }"))
	refused(t, q, device.ErrUnsupported, "float64", Hypot(1, wide, wide, wide))
	sluicetest.Submit(t, q, Hypot(1, narrow, narrow, narrow),
		with("kernel void k() { float doubled; } // not double"),
		with("#ifdef cl_khr_fp64\ntypedef double real;\n#endif\nkernel void k() {}"))
}

func TestALaunchOnTheHostAllocatesNothing(t *testing.T) {
	if sluicetest.Race() {
		t.Skip("the race detector empties pools")
	}
	g, q := open(t, device.Host())
	x, ctx := buffer.New[float32](g, 8), t.Context()
	// Each worker first fills its stock of spare nodes, which so many runs make up for.
	allocs := testing.AllocsPerRun(1000*runtime.GOMAXPROCS(0), func() {
		err := q.Submit(func(h *queue.Handler) { scale.Launch(h, queue.Range1(8), scaleArgs{2, x.ReadWrite(h)}) })
		if err := errors.Join(err, q.Wait(ctx)); err != nil {
			t.Fatal(err)
		}
	})
	if allocs != 0 {
		t.Errorf("a launch and a wait made %v allocations", allocs)
	}
}

func TestTheTiledProductIsTheProduct(t *testing.T) {
	const n = 2*tile + 5
	as, bs, want := make([]float32, n*n), make([]float32, n*n), make([]float32, n*n)
	for i := range as {
		as[i], bs[i] = float32(i%7), float32(i*i%11)
	}
	for i := range want {
		for k := range n {
			want[i] += as[i/n*n+k] * bs[k*n+i%n]
		}
	}
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		g, q := open(t, d)
		a, b, c := buffer.Clone(g, as), buffer.Clone(g, bs), buffer.New[float32](g, n*n)
		groups := (n + tile - 1) / tile
		err := q.Submit(Product(groups, groups, n, a, b, c))
		if err != nil {
			t.Fatal(err)
		}
		expect(t, c, want...)
	})

	got := make([]float32, n*n)
	for i := range 9 {
		product(kernel.Group2{ID: kernel.Index2{X: i % 3, Y: i / 3}, Size: kernel.Index2{X: tile, Y: tile}}, n, as, bs, got)
	}
	if !slices.Equal(got, want) {
		t.Error("called as a function, the kernel gives another product")
	}
}
