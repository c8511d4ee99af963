package engine

import (
	"slices"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/internal/region"
)

// A staged argument is a view or an image that the device cannot use where it
// lies. The kernel gets a copy, which is copied back if it may have changed.
type staged struct {
	store       port.Store
	key         childKey
	copy, place driver.Place
	size        [3]int
	written     bool
}

// bind makes e.launch for one of the command's launches, and stages what it must.
func (e *encoder) bind(l *port.Launch) error {
	j := e.job
	j.kernels = append(j.kernels, l.Kernel.(*kernel))
	e.staged, e.words = e.staged[:0], slices.Grow(e.words[:0], len(l.Args))
	e.launch = driver.Launch{
		Kernel: l.Kernel.(*kernel).Kernel, Args: e.launch.Args[:0],
		Dims: l.Dims, Global: l.Global, Group: l.Group, Tag: tagOf(e.lane.issued+1, len(j.kernels)-1),
	}
	for i := range l.Args {
		arg, err := e.argument(&l.Args[i])
		if err != nil {
			return err
		}
		e.launch.Args = append(e.launch.Args, arg)
	}
	if e.pump.Info.RunsGo {
		e.launch.Go = inGo(j.Command, l)
	}
	return nil
}

func (e *encoder) argument(arg *port.Arg) (driver.Arg, error) {
	switch arg.Kind {
	case port.ValueArg:
		return driver.Arg{Kind: driver.ValueArg, Value: arg.Value}, nil
	case port.WordArg:
		e.words = append(e.words, arg.N)
		return driver.Arg{Kind: driver.ValueArg, Value: raw.Bytes(e.words[len(e.words)-1:])}, nil
	case port.LocalArg:
		return driver.Arg{Kind: driver.LocalArg, Size: int(arg.N)}, nil
	case port.TrapArg:
		return driver.Arg{Kind: driver.TrapArg}, nil
	case port.ScratchArg:
		if b := e.job.Leases[arg.N]; b != nil {
			return driver.Arg{Kind: driver.MemoryArg, Memory: b.Memory}, nil
		}
		return driver.Arg{Kind: driver.MemoryArg}, nil
	}
	memory, err := e.memory(arg.Kind, int(arg.N))
	return driver.Arg{Kind: driver.MemoryArg, Memory: memory}, err
}

// memory returns what a kernel is given for an access.
func (e *encoder) memory(kind port.ArgKind, access int) (driver.Memory, error) {
	a := &e.job.Command.Accesses[access]
	if a.Span.Len() == 0 {
		return nil, nil
	}
	r, err := e.replica(access)
	switch {
	case err != nil:
		return nil, err
	case kind == port.ImageArg:
		return e.image(r, a)
	case kind == port.StoreArg || a.Span == r.buffer.Whole():
		return r.memory(), nil
	case e.inPlace(r, a):
		sub, err := e.sub(r, a.Span)
		return sub.memory, err
	}
	return e.stage(r, a, childKey{span: a.Span}, func() (driver.Memory, error) {
		b, err := e.lease(a.Span.Len())
		if err != nil {
			return nil, err
		}
		return b.Memory, nil
	})
}

// inPlace reports whether a view can be given to a kernel as a sub-buffer. If that
// depends on what else is alive, a view that could not be staged never can: so whether
// a command is refused does not depend on timing.
func (e *encoder) inPlace(r *replica, a *port.Access) bool {
	if a.Span.Lo%e.pump.Info.Align != 0 {
		return false
	}
	if !e.pump.Info.DisjointSubs {
		return true
	}
	_, err := e.stagedMode(a)
	return err == nil && e.copyOf(a.Store, childKey{span: a.Span}) == nil && r.roomForSub(a.Span)
}

func (e *encoder) sub(r *replica, span driver.Span) (child, error) {
	return r.child(e.job, childKey{span: span}, func() (c child, err error) {
		err = e.call(func() (err error) {
			c.memory, err = e.pump.context.Sub(r.memory(), span)
			return err
		})
		if err != nil {
			return c, err
		}
		var object driver.Object = c.memory
		if e.pump.Info.DisjointSubs {
			object = r.subs.track(c.memory, span)
		}
		c.handle = e.pump.Tree.Add(cleanup.SubBuffer, object, r.block.Load().Handle)
		return c, nil
	})
}

// image returns a native image: over the store's memory if the device can do that,
// and otherwise a staged one.
func (e *encoder) image(r *replica, a *port.Access) (driver.Memory, error) {
	info, shape := e.pump.Info, a.Buffer.Box.Image()
	key, pixel := childKey{a.Span, shape}, shape.Format.Size()
	over := func(parent child) (driver.Memory, error) {
		image, err := r.child(e.job, key, func() (c child, err error) {
			err = e.call(func() (err error) {
				c.memory, err = e.pump.context.Image(shape, parent.memory)
				return err
			})
			if err == nil {
				c.handle = e.pump.Tree.Add(cleanup.Image, c.memory, parent.handle)
			}
			return c, err
		})
		return image.memory, err
	}
	// OpenCL wants the last row's padding to be in the buffer too.
	padded := driver.Span{Lo: a.Span.Lo, Hi: a.Span.Lo + shape.RowPitch*shape.Height}
	switch {
	case info.ImagePitchAlign == 0 || shape.RowPitch%(info.ImagePitchAlign*pixel) != 0 || padded.Hi > r.block.Load().Size:
	case padded.Lo == 0:
		return over(child{r.memory(), r.block.Load().Handle})
	case !info.DisjointSubs && padded.Lo%info.Align == 0 && padded.Lo%(max(info.ImageBaseAlign, 1)*pixel) == 0:
		sub, err := e.sub(r, padded)
		if err != nil {
			return nil, err
		}
		return over(sub)
	}
	return e.stage(r, a, key, func() (driver.Memory, error) { return over(child{handle: e.pump.handle}) })
}

// stage copies an access into the memory that obtain returns. Accessors of the very
// same bytes share one copy, so that the kernel sees them as one.
func (e *encoder) stage(r *replica, a *port.Access, key childKey, obtain func() (driver.Memory, error)) (driver.Memory, error) {
	mode, err := e.stagedMode(a)
	if err != nil {
		return nil, err
	}
	if shared := e.copyOf(a.Store, key); shared != nil {
		return shared, nil
	}
	s := staged{store: a.Store, key: key, size: [3]int{a.Span.Len(), 1, 1}, written: mode.Writes()}
	s.place = driver.Place{Memory: r.memory(), Offset: a.Span.Lo, RowPitch: a.Span.Len(), SlicePitch: a.Span.Len()}
	if s.copy = s.place; key.image.Format != 0 {
		s.size = a.Buffer.Box.Size
		s.place.RowPitch, s.place.SlicePitch = key.image.RowPitch, key.image.RowPitch*key.image.Height
	}
	s.copy.Offset = 0
	if s.copy.Memory, err = obtain(); err != nil {
		return nil, err
	}
	e.staged = append(e.staged, s)
	// A later pass of the command may need what an earlier one wrote.
	if mode == port.Overwrite && len(e.job.Command.Launches) == 1 {
		return s.copy.Memory, nil
	}
	return s.copy.Memory, e.call(func() error { return e.lane.native.Copy(s.copy, s.place, s.size) })
}

// copyOf returns the current launch's copy of a view or an image, or nil.
func (e *encoder) copyOf(st port.Store, key childKey) driver.Memory {
	for _, s := range e.staged {
		if s.store == st && s.key == key {
			return s.copy.Memory
		}
	}
	return nil
}

// stagedMode returns how the command as a whole uses the bytes of an access that is
// to be staged. A copy cannot stand in for bytes that the kernel also reaches by
// another way, if it writes them by either.
func (e *encoder) stagedMode(a *port.Access) (port.Mode, error) {
	all := e.job.Command.Accesses
	reads, writes := !a.Buffer.Dense(), false
	aliased, aliasWrites := false, false
	for i := range all {
		switch b := &all[i]; {
		case b.Store != a.Store || !b.Buffer.Shape.Overlaps(new(region.BoxOf(a.Span))):
		case b.Buffer.Span == a.Span && isImage(a) == isImage(b):
			reads, writes = reads || b.Mode.Keeps(), writes || b.Mode.Writes()
		default:
			aliased, aliasWrites = true, aliasWrites || b.Mode.Writes()
		}
	}
	switch {
	case aliasWrites || aliased && writes:
		return 0, port.Unsupportedf("two arguments overlap in %v, one is written, and the device needs a copy of one", a.Store)
	case reads && writes:
		return port.ReadWrite, nil
	case writes:
		return port.Overwrite, nil
	}
	return port.Read, nil
}

func (e *encoder) unstage() error {
	for _, s := range e.staged {
		if s.written {
			if err := e.call(func() error { return e.lane.native.Copy(s.place, s.copy, s.size) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// inGo returns a launch as Go code, for a driver that has memory of its own but no
// compiler. It points the command's accessors at that memory and runs the pass.
func inGo(c *port.Command, l *port.Launch) func([][]byte) error {
	return func(memory [][]byte) (err error) {
		for i, arg := range l.Args {
			switch data := memory[i]; {
			case data == nil:
			case arg.Kind == port.ScratchArg:
				c.Scratch[arg.N].Data = data[:c.Scratch[arg.N].Size]
			case arg.Kind == port.StoreArg:
				a := &c.Accesses[arg.N]
				a.Data = data[a.Span.Lo:a.Span.Hi]
			default:
				a := &c.Accesses[arg.N]
				a.Data = data[:a.Span.Len()]
			}
		}
		pass := &c.Passes[l.Pass]
		port.Protect(func() error { return pass.Body.Run(0, pass.Units) }, func(e error) { err = e })
		return err
	}
}
