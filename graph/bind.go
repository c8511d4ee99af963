package graph

import (
	"slices"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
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
	n := e.node
	e.staged, e.words = e.staged[:0], slices.Grow(e.words[:0], len(l.Args))
	e.launch = driver.Launch{
		Kernel: l.Kernel.(*kernel).Kernel, Args: e.launch.Args[:0],
		Dims: l.Dims, Global: l.Global, Group: l.Group, Tag: e.lane.issued + 1,
	}
	for i := range l.Args {
		arg, err := e.argument(&l.Args[i])
		if err != nil {
			return err
		}
		e.launch.Args = append(e.launch.Args, arg)
	}
	if e.pump.info.RunsGo {
		e.launch.Go = inGo(n.cmd, l)
	}
	return nil
}

func (e *encoder) argument(arg *port.Arg) (driver.Arg, error) {
	n := e.node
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
		if b := n.leases[arg.N]; b != nil {
			return driver.Arg{Kind: driver.MemoryArg, Memory: b.memory}, nil
		}
		return driver.Arg{Kind: driver.MemoryArg}, nil
	}
	memory, err := e.memory(arg.Kind, &n.cmd.Accesses[arg.N])
	return driver.Arg{Kind: driver.MemoryArg, Memory: memory}, err
}

// memory returns what a kernel is given for an access.
func (e *encoder) memory(kind port.ArgKind, a *port.Access) (driver.Memory, error) {
	if a.Span.Len() == 0 {
		return nil, nil
	}
	r, err := e.replica(a)
	switch {
	case err != nil:
		return nil, err
	case kind == port.ImageArg:
		return e.image(r, a)
	case kind == port.StoreArg || a.Span == a.Store.(*store).whole():
		return r.block.memory, nil
	case e.inPlace(r, a):
		sub, err := e.sub(r, a.Span)
		return sub.memory, err
	}
	return e.stage(r, a, childKey{span: a.Span}, func() (driver.Memory, error) {
		b, err := e.lease(a.Span.Len())
		if err != nil {
			return nil, err
		}
		return b.memory, nil
	})
}

// inPlace reports whether a view can be given to a kernel as a sub-buffer. If that
// depends on what else is alive, a view that could not be staged never can: so whether
// a command is refused does not depend on timing.
func (e *encoder) inPlace(r *replica, a *port.Access) bool {
	if a.Span.Lo%e.pump.info.Align != 0 {
		return false
	}
	if !e.pump.info.DisjointSubs {
		return true
	}
	_, err := e.stagedMode(a)
	return err == nil && e.copyOf(a.Store, childKey{span: a.Span}) == nil && r.roomForSub(a.Span)
}

func (e *encoder) sub(r *replica, span driver.Span) (child, error) {
	return r.child(e.node, childKey{span: span}, func() (c child, err error) {
		err = e.call(func() (err error) {
			c.memory, err = e.pump.context.Sub(r.block.memory, span)
			return err
		})
		if err != nil {
			return c, err
		}
		var object driver.Object = c.memory
		if e.pump.info.DisjointSubs {
			object = r.block.subs.track(c.memory, span)
		}
		c.handle = e.pump.s.native.Add(cleanup.SubBuffer, object, r.block.handle)
		return c, nil
	})
}

// image returns a native image: over the store's memory if the device can do that,
// and otherwise a staged one.
func (e *encoder) image(r *replica, a *port.Access) (driver.Memory, error) {
	info, shape := e.pump.info, a.Buffer.Box.Image()
	key, pixel := childKey{a.Span, shape}, shape.Format.Size()
	over := func(parent child) (driver.Memory, error) {
		image, err := r.child(e.node, key, func() (c child, err error) {
			err = e.call(func() (err error) {
				c.memory, err = e.pump.context.Image(shape, parent.memory)
				return err
			})
			if err == nil {
				c.handle = e.pump.s.native.Add(cleanup.Image, c.memory, parent.handle)
			}
			return c, err
		})
		return image.memory, err
	}
	// OpenCL wants the last row's padding to be in the buffer too.
	padded := driver.Span{Lo: a.Span.Lo, Hi: a.Span.Lo + shape.RowPitch*shape.Height}
	switch {
	case info.ImagePitchAlign == 0 || shape.RowPitch%(info.ImagePitchAlign*pixel) != 0 || padded.Hi > r.block.size:
	case padded.Lo == 0:
		return over(child{r.block.memory, r.block.handle})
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
	s.place = driver.Place{Memory: r.block.memory, Offset: a.Span.Lo, RowPitch: a.Span.Len(), SlicePitch: a.Span.Len()}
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
	if mode == port.Overwrite && len(e.node.cmd.Launches) == 1 {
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
	all := e.node.cmd.Accesses
	reads, writes := !a.Buffer.Dense(), false
	aliased, aliasWrites := false, false
	for i := range all {
		switch b := &all[i]; {
		case b.Store != a.Store || !b.Span.Overlaps(a.Span):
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
		protect(func() error { pass.Body.Run(0, pass.Units); return nil }, func(e error) { err = e })
		return err
	}
}
