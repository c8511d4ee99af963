package reduction

import (
	"cmp"
	"sync"

	"github.com/sluice/sluice/internal/compiled"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/emit/clc"
	"github.com/sluice/sluice/internal/emit/simt"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/kernel/abi"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction/internal/threads"
)

// A Spec is a [kernel.Spec] for a kernel that reduces. R is a [Var], an [Array],
// or a struct of up to 16 of them. Fields may be added to Spec, so name those
// that you set.
//
// The OpenCL C has a line for each reducer, in order, which gives it a name, the
// C type of its values and, for a custom operator, the function that combines two.
// The kernel's parameters are the fields of A and then SLUICE_REDUCERS:
//
//	#pragma sluice reducer(sum, float)
//	#pragma sluice reducer(bins, struct Span, widen)
//
//	kernel void survey(global const float *v, SLUICE_REDUCERS) {
//		SLUICE_BEGIN
//			sum_combine(sum, v[sluice_x]);
//			bins_combine(bins, sluice_x % bins->len, spanOf(v[sluice_x]));
//		SLUICE_END
//	}
//
// What lies between the macros runs once for each index of the range, which is
// sluice_x, sluice_y and sluice_z, and not get_global_id. It may continue but not
// return. An array's combine function returns 0, and does nothing, for an element
// that is out of range.
//
// If the range has work-groups, that code may hold barriers and use get_local_id,
// and its group is sluice_group(d). The range's size is sluice_size(d).
type Spec[A, R any] struct {
	// Name names the kernel's commands, and its function in OpenCL.
	Name string
	// Host does a chunk of the range in Go. Chunks share the arguments and must
	// not change them, but no two that run together share reducers.
	Host func(args *A, reducers *R, chunk queue.Chunk)
	// OpenCL is a program in OpenCL C 1.2 whose reducers are this kernel's.
	OpenCL string

	// Generated is for "sluice gen". Leave it zero.
	Generated int
	// Program is also for "sluice gen", and takes the place of Host and OpenCL.
	// Leave it nil.
	Program *abi.Program[A]

	_ struct{}
}

// A Def is a defined kernel that reduces. It belongs to no graph or device, and
// is safe for concurrent use. Keep it in a package-level variable.
type Def[A, R any] struct {
	reducers func() (*reducers[R], error)
	spec     Spec[A, R]

	lock     sync.Mutex
	variants map[form]variant[A]
}

// A form is what the code for a launch depends on.
type form struct {
	style   style
	dialect driver.Dialect
	proven  compiled.Checks
}

// A variant is a kernel and its last passes, for one form.
type variant[A any] struct {
	walk   *kernel.Def[walkArgs[A]]
	finish []*kernel.Def[finishArgs]
}

type walkArgs[A any] struct {
	args     A `sluice:"inline"`
	plan     plan
	partials kernel.Scratch[byte]
}

// Define returns the kernel that spec describes. If spec is wrong, submitting
// the kernel says how.
func Define[A, R any](spec Spec[A, R]) *Def[A, R] {
	d := &Def[A, R]{spec: spec, variants: make(map[form]variant[A])}
	d.reducers = sync.OnceValues(func() (*reducers[R], error) {
		rs, err := newReducers[R]()
		if err == nil && spec.Program != nil {
			err = rs.adopt(d.program())
		}
		return rs, err
	})
	return d
}

// program returns the generated one, or nil.
func (d *Def[A, R]) program() *compiled.Program { return (*compiled.Program)(d.spec.Program) }

func (d *Def[A, R]) variant(f form) (v variant[A], err error) {
	d.lock.Lock()
	defer d.lock.Unlock()
	v, ok := d.variants[f]
	if !ok {
		if v, err = d.define(f); err == nil {
			d.variants[f] = v
		}
	}
	return v, err
}

func (d *Def[A, R]) define(f form) (v variant[A], err error) {
	spec := &d.spec
	rs, err := d.reducers()
	if err != nil {
		return v, err
	}
	walk := kernel.Spec[walkArgs[A]]{Name: spec.Name, Generated: spec.Generated}
	if spec.OpenCL != "" {
		if walk.OpenCL, err = expand(spec.OpenCL, rs.slots, f.style); err != nil {
			return v, err
		}
	}
	if spec.Host != nil {
		walk.Host = func(a *walkArgs[A], blocks queue.Chunk) {
			rs.walk(&a.plan, a.partials.Slice(), blocks, func(r *R, c queue.Chunk) { spec.Host(&a.args, r, c) })
		}
	}
	if spec.Program == nil {
		v.finish = defineFinishes(rs.slots, walk.OpenCL)
	} else if v.finish, err = d.delegate(&walk, rs, f); err != nil {
		return v, err
	}
	v.walk = kernel.Define(walk)
	return v, nil
}

// delegate makes walk run a generated program, and returns its last passes.
func (d *Def[A, R]) delegate(walk *kernel.Spec[walkArgs[A]], rs *reducers[R], f form) ([]*kernel.Def[finishArgs], error) {
	k, err := d.program().Load()
	if err != nil {
		return nil, err
	}
	program := d.program().WithReducers(compiled.Reducers{
		OpenCLC: func(list []clc.Reducer) string { return reducersCode(list, rs.slots, f.style) },
		PTX: func(t *simt.Thread) {
			threads.Walk(t, maxReducers, threadReducers(t.Kernel.Reducers(), rs.slots, f.style))
		},
	}, f.proven)
	walk.Program = (*abi.Program[walkArgs[A]])(program)
	walk.Host = func(a *walkArgs[A], blocks queue.Chunk) {
		rs.walkTiles(k, raw.BytesOf(a), &a.plan, a.partials.Slice(), blocks, f.style == onHost)
	}
	switch {
	case f.style == onHost:
		return defineFinishes(rs.slots, ""), nil
	case f.dialect == driver.PTX:
		return buildFinishes(threadReducers(k.Reducers(), rs.slots, f.style)), nil
	}
	return defineFinishes(rs.slots, program.Source(k, f.dialect, 0).Entry.Source), nil
}

// Launch makes the kernel the group's command, to run once for each item of r.
// There is one target for each reducer, in order.
func (d *Def[A, R]) Launch(h *queue.Handler, r queue.Range, args A, targets ...Target) {
	if c := pass.Open(h); c != nil {
		c.Fit(func() { h.Fail(d.launch(h, c, r, &args, targets)) })
	}
}

func (d *Def[A, R]) launch(h *queue.Handler, c *port.Command, r queue.Range, args *A, targets []Target) error {
	if d == nil || d.reducers == nil {
		return port.Invalidf("the kernel was not made by reduction.Define")
	}
	c.Name = cmp.Or(c.Name, d.spec.Name)
	rs, err := d.reducers()
	if err != nil {
		return err
	}
	l, walk := launch{}, walkArgs[A]{args: *args}
	var proven compiled.Checks
	if d.spec.Program != nil {
		if l.kernel, err = d.program().Load(); err != nil {
			return err
		}
		if c.Target.Debug || !c.Target.Info.RunsGo {
			if proven, err = d.examine(c, l.kernel, &r, *args); err != nil {
				return err
			}
		}
	}
	if err := rs.prepare(&l, c, r, targets); err != nil {
		return err
	}
	v, err := d.variant(form{l.style, c.Target.Info.Dialect, proven})
	if err != nil {
		return err
	}
	direct := l.makeDirect(rs.slots, &targets[0])
	if walk.plan = l.plan; direct {
		walk.partials = kernel.Scratch[byte](port.NewHandle[port.Leases, byte](targets[0].out))
	} else {
		walk.partials = kernel.NewScratch[byte](h, max(l.scratch, 1))
	}
	if v.walk.Launch(h, l.shape(c.Target.Info), walk); direct {
		placeResult(c, targets[0].out)
	} else {
		l.finish(h, v.finish, walk.partials, targets)
	}
	if c.Target.Fuses && d.spec.Program != nil {
		d.offer(c, r, *args, targets)
	}
	return nil
}

// examine vets a launch of a generated kernel, and returns the checks that a device may leave out.
func (d *Def[A, R]) examine(c *port.Command, k *compiled.Kernel, r *queue.Range, args A) (compiled.Checks, error) {
	call := compiled.Call{Kernel: k, Args: raw.BytesOf(&args), Size: (*port.Range)(r).Size()}
	if err := call.Vet(c); err != nil || c.Target.Info.RunsGo {
		return 0, err
	}
	return d.program().Prove(&call), nil
}

// ParallelFor is [queue.Handler.ParallelFor] with reducers, and likewise runs only
// on the host. R and the targets are as for [Spec] and [Def.Launch].
func ParallelFor[R any](h *queue.Handler, r queue.Range, body func(reducers *R, chunk queue.Chunk), targets ...Target) {
	if c := pass.Open(h); c != nil {
		h.Fail(parallelFor(h, c, r, body, targets))
	}
}

func parallelFor[R any](h *queue.Handler, c *port.Command, r queue.Range, body func(*R, queue.Chunk), targets []Target) error {
	if body == nil {
		return port.Invalidf("the function is nil")
	}
	d := pass.Cached(func() *closureDef[R] { return &closureDef[R]{Define(Spec[struct{}, R]{})} })
	rs, err := d.reducers()
	if err != nil {
		return err
	}
	var l launch
	if err := rs.prepare(&l, c, r, targets); err != nil {
		return err
	}
	v, err := d.variant(form{style: serial})
	if err != nil {
		return err
	}
	p, partials := &l.plan, kernel.NewScratch[byte](h, max(l.scratch, 1))
	h.ParallelFor(queue.Range1(l.groups), func(blocks queue.Chunk) { rs.walk(p, partials.Slice(), blocks, body) })
	l.finish(h, v.finish, partials, targets)
	return nil
}

// A closureDef has no body, and lends its reducers and last passes to closures.
type closureDef[R any] struct{ *Def[struct{}, R] }
