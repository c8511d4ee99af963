package engine

import (
	"encoding/binary"
	"slices"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
)

// A staged argument is a view or an image that the device cannot use where it
// lies. The kernel gets a copy, which is copied back if it may have changed.
type staged struct {
	segment *segment
	key     childKey
	access  *port.Access // the first of those that share it
	copy    driver.Memory
	written bool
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
		e.launch.Go = e.inGo(l)
	}
	return nil
}

func (e *encoder) argument(arg *port.Arg) (driver.Arg, error) {
	switch arg.Kind {
	case port.ValueArg:
		return driver.Arg{Kind: driver.ValueArg, Value: arg.Value}, nil
	case port.WordArg:
		return e.word(arg.N), nil
	case port.OffsetArg:
		offset := e.placeOf(int(arg.N)).Offset
		if arg.Exact && offset%arg.Size != 0 {
			return driver.Arg{}, port.Unsupportedf("an argument in %v is not aligned to its %d bytes on the device", e.job.Command.Accesses[arg.N].Store, arg.Size)
		}
		return e.word(int64(offset / arg.Size)), nil
	case port.PlacedArg:
		e.value = append(e.value[:0], arg.Value...)
		binary.NativeEndian.PutUint64(e.value[arg.Size:], uint64(e.placeOf(int(arg.N)).Offset))
		return driver.Arg{Kind: driver.ValueArg, Value: e.value}, nil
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

func (e *encoder) word(n int64) driver.Arg {
	e.words = append(e.words, n)
	return driver.Arg{Kind: driver.ValueArg, Value: raw.Bytes(e.words[len(e.words)-1:])}
}

// memory returns what a kernel is given for an access.
func (e *encoder) memory(kind port.ArgKind, access int) (driver.Memory, error) {
	a, seg := &e.job.Command.Accesses[access], e.job.segments[access]
	switch {
	case seg == nil:
		return nil, nil
	case kind == port.ImageArg:
		return e.image(seg, a)
	case kind == port.StoreArg || a.Span == seg.span:
		return seg.block.Memory, nil
	case e.inPlace(seg, a):
		sub, err := e.sub(seg, seg.local(a.Span))
		return sub.memory, err
	}
	return e.stage(seg, a, childKey{span: seg.local(a.Span)}, func() (driver.Memory, error) {
		b := e.job.staging.take(a.Span.Len(), e.pump.pool.SizeClass(a.Span.Len()))
		if b != nil {
			return b.Memory, nil
		}
		err := e.call(func() (err error) {
			b, err = e.pump.pool.Get(a.Span.Len())
			return err
		})
		if err != nil {
			return nil, err
		}
		e.pump.lease(e.job, b)
		return b.Memory, nil
	})
}

// inPlace reports whether a view can be given to a kernel as a sub-buffer.
func (e *encoder) inPlace(seg *segment, a *port.Access) bool {
	span := seg.local(a.Span)
	return span.Lo%e.pump.Info.Align == 0 && (!e.pump.Info.DisjointSubs || e.copyOf(seg, childKey{span: span}) == nil && seg.roomForSub(span))
}

func (e *encoder) sub(seg *segment, span driver.Span) (child, error) {
	return seg.child(e.job, childKey{span: span}, func() (c child, err error) {
		err = e.call(func() (err error) {
			c.memory, err = e.pump.context.Sub(seg.block.Memory, span)
			return err
		})
		if err != nil {
			return c, err
		}
		var object driver.Object = c.memory
		if e.pump.Info.DisjointSubs {
			object = seg.subs.track(c.memory, span)
		}
		c.handle = e.pump.Tree.Add(cleanup.SubBuffer, object, seg.block.Handle)
		return c, nil
	})
}

// image returns a native image: over the segment's memory if the device can do that,
// and otherwise a staged one.
func (e *encoder) image(seg *segment, a *port.Access) (driver.Memory, error) {
	info, shape := e.pump.Info, a.Buffer.Box.Image()
	key, pixel := childKey{seg.local(a.Span), shape}, shape.Format.Size()
	over := func(parent child) (driver.Memory, error) {
		image, err := seg.child(e.job, key, func() (c child, err error) {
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
	padded := driver.Span{Lo: key.span.Lo, Hi: key.span.Lo + shape.RowPitch*shape.Height}
	switch {
	case info.ImagePitchAlign == 0 || shape.RowPitch%(info.ImagePitchAlign*pixel) != 0 || padded.Hi > seg.block.Size:
	case padded.Lo == 0:
		return over(child{seg.block.Memory, seg.block.Handle})
	case !info.DisjointSubs && padded.Lo%info.Align == 0 && padded.Lo%(max(info.ImageBaseAlign, 1)*pixel) == 0:
		sub, err := e.sub(seg, padded)
		if err != nil {
			return nil, err
		}
		return over(sub)
	}
	return e.stage(seg, a, key, func() (driver.Memory, error) { return over(child{handle: e.pump.handle}) })
}

// stage copies an access into the memory that obtain returns. Accessors of the very same bytes share one copy, so
// that the kernel sees them as one. It reaches those bytes in no other way if it writes them: package kernel sees to that.
func (e *encoder) stage(seg *segment, a *port.Access, key childKey, obtain func() (driver.Memory, error)) (_ driver.Memory, err error) {
	if shared := e.copyOf(seg, key); shared != nil {
		return shared, nil
	}
	s := staged{segment: seg, key: key, access: a}
	if s.copy, err = obtain(); err != nil {
		return nil, err
	}
	s.written = slices.ContainsFunc(e.job.Command.Accesses, func(b port.Access) bool { return b.Mode.Writes() && b.SameView(a) })
	e.staged = append(e.staged, s)
	several := len(e.job.Command.Launches) > 1 // a later pass may need what an earlier one wrote
	return s.copy, e.eachCopy(s, func(mode port.Mode, inCopy, inSegment driver.Place, size [3]int) error {
		if !mode.Keeps() && !several {
			return nil
		}
		return e.lane.native.Copy(inCopy, inSegment, size)
	})
}

func (e *encoder) unstage() error {
	for _, s := range e.staged {
		err := e.eachCopy(s, func(mode port.Mode, inCopy, inSegment driver.Place, size [3]int) error {
			if !mode.Writes() {
				return nil
			}
			return e.lane.native.Copy(inSegment, inCopy, size)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// eachCopy calls the driver for each access that shares a copy, with the places of its elements. What lies
// between the rows of a window is left out, since other commands and other arguments may be using it.
func (e *encoder) eachCopy(s staged, call func(mode port.Mode, inCopy, inSegment driver.Place, size [3]int) error) error {
	for i := range e.job.Command.Accesses {
		a := &e.job.Command.Accesses[i]
		if !a.SameView(s.access) {
			continue
		}
		n := a.Span.Len()
		box := port.Box{Size: [3]int{n, 1, 1}, RowPitch: n, SlicePitch: n}
		if image := s.key.image; image.Format != 0 {
			box = port.Box{Size: a.Buffer.Box.Size, RowPitch: image.RowPitch, SlicePitch: image.RowPitch * image.Height}
		} else if !a.Buffer.Dense() {
			box = *a.Buffer.Box
		}
		inCopy := driver.Place{Memory: s.copy, RowPitch: box.RowPitch, SlicePitch: box.SlicePitch}
		inSegment := inCopy
		inSegment.Memory, inSegment.Offset = s.segment.block.Memory, s.key.span.Lo
		if err := e.call(func() error { return call(a.Mode, inCopy, inSegment, box.Size) }); err != nil {
			return err
		}
	}
	return nil
}

// copyOf returns the current launch's copy of a view or an image, or nil.
func (e *encoder) copyOf(seg *segment, key childKey) driver.Memory {
	for _, s := range e.staged {
		if s.segment == seg && s.key == key {
			return s.copy
		}
	}
	return nil
}

// inGo returns a launch as Go code, for a driver that has memory of its own but no
// compiler. It points the command's accessors at that memory and runs the pass.
func (e *encoder) inGo(l *port.Launch) func([][]byte) error {
	j, c, segments := e.job, e.job.Command, e.job.segments
	return func(memory [][]byte) (err error) {
		if j.passFailed { // as on the host, the next does not get to see what that has left
			return nil
		}
		for i, arg := range l.Args {
			switch data := memory[i]; {
			case data == nil:
			case arg.Kind == port.ScratchArg:
				c.Scratch[arg.N].Data = data[:c.Scratch[arg.N].Size]
			case arg.Kind == port.StoreArg:
				a := &c.Accesses[arg.N]
				span := segments[arg.N].local(a.Span)
				a.Data = data[span.Lo:span.Hi]
			default:
				a := &c.Accesses[arg.N]
				a.Data = data[:a.Span.Len()]
			}
		}
		pass := &c.Passes[l.Pass]
		port.Protect(func() error { return pass.Body.Run(0, pass.Units) }, func(e error) { err = e })
		j.passFailed = err != nil
		return err
	}
}
