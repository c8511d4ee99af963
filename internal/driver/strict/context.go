package strict

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/host"
)

// Memory is filled with these bytes when it is made and when it is released.
const (
	garbage = 0xA5
	poison  = 0xDD
)

type context struct {
	*object
	lanes map[*lane]bool // those alive
}

type memory struct {
	*object
	host   driver.Memory
	root   *memory // the allocation that holds the bytes; it may be this one
	offset int     // in root
	shape  driver.Image
	subs   map[*object]driver.Span
}

func (*memory) Native() uintptr { return 0 }

func (m *memory) size() int { return len(host.Bytes(m.host)) }

func (m *memory) paint(b byte) {
	_ = new(host.Lane).Fill(m.host, driver.Span{Hi: m.size()}, []byte{b}) // the host never fails
}

func (m *memory) Release() error {
	return m.release(func() {
		if m.root != m {
			return
		}
		m.device.counts.Bytes -= m.size()
		if m.user() == nil && !m.device.lost { // or else a command may be running
			m.paint(poison)
		}
	})
}

// holds reports whether m is a buffer or sub-buffer, and s a part of it that is not empty.
func (m *memory) holds(s driver.Span) bool {
	return m.kind != imageKind && 0 <= s.Lo && s.Lo < s.Hi && s.Hi <= m.size()
}

func (c *context) Alloc(size int) (driver.Memory, error) {
	d := c.device
	defer d.lock()()
	if err := d.enter("Alloc", c.object); err != nil {
		return nil, err
	}
	if size <= 0 {
		return nil, d.violate(ErrInvalid, "Alloc of %d bytes", size)
	}
	m, err := c.allocate(bufferKind, size)
	if err != nil {
		return nil, err
	}
	return m, nil
}

func (c *context) allocate(k kind, size int) (*memory, error) {
	d := c.device
	if free := d.info.Memory - int64(d.counts.Bytes); int64(size) > free {
		return nil, fmt.Errorf("%w: %d bytes wanted, and %s has %d left", driver.ErrOutOfMemory, size, d.info.Name, free)
	}
	bytes, err := host.Context{}.Alloc(size)
	if err != nil {
		return nil, err
	}
	d.counts.Bytes += size
	d.counts.PeakBytes = max(d.counts.PeakBytes, d.counts.Bytes)
	m := &memory{object: d.newObject(k, c.object), host: bytes}
	m.root = m
	m.paint(garbage)
	return m, nil
}

func (c *context) Sub(parent driver.Memory, s driver.Span) (driver.Memory, error) {
	d := c.device
	defer d.lock()()
	if err := d.enter("Sub", c.object, baseOf(parent)); err != nil {
		return nil, err
	}
	p := parent.(*memory)
	switch {
	case p.kind != bufferKind || !p.holds(s):
		return nil, d.violate(ErrInvalid, "Sub %v of %v, which has %d bytes", s, p, p.size())
	case s.Lo%d.info.Align != 0:
		return nil, d.violate(ErrInvalid, "Sub %v of %v is not aligned to %d", s, p, d.info.Align)
	}
	maps.DeleteFunc(p.subs, func(o *object, _ driver.Span) bool { return o.released })
	if d.info.DisjointSubs && slices.ContainsFunc(slices.Collect(maps.Values(p.subs)), s.Overlaps) {
		return nil, d.violate(ErrInvalid, "Sub %v of %v overlaps another", s, p)
	}
	bytes, err := host.Context{}.Sub(p.host, s)
	if err != nil {
		return nil, err
	}
	sub := &memory{object: d.newObject(subBufferKind, p.object), host: bytes, root: p, offset: s.Lo}
	if p.subs == nil {
		p.subs = map[*object]driver.Span{}
	}
	p.subs[sub.object] = s
	return sub, nil
}

func (c *context) Image(shape driver.Image, over driver.Memory) (driver.Memory, error) {
	d := c.device
	defer d.lock()()
	objects := []*object{c.object}
	if over != nil {
		objects = append(objects, baseOf(over))
	}
	if err := d.enter("Image", objects...); err != nil {
		return nil, err
	}
	if !validShape(shape, &d.info) {
		return nil, d.violate(ErrInvalid, "Image of shape %+v", shape)
	}
	var m *memory
	var err error
	if p, ok := over.(*memory); ok {
		if !suits(p, shape, &d.info) {
			return nil, d.violate(ErrInvalid, "Image %+v over %v, which has %d bytes at %d", shape, p, p.size(), p.offset)
		}
		m = &memory{object: d.newObject(imageKind, p.object), host: p.host, root: p.root, offset: p.offset}
	} else if m, err = c.allocate(imageKind, shape.RowPitch*shape.Height); err != nil {
		return nil, err
	}
	m.shape = shape
	m.host, err = host.Context{}.Image(shape, m.host)
	return m, err
}

func validShape(s driver.Image, info *driver.Info) bool {
	return driver.Gray8 <= s.Format && s.Format <= driver.RGBAFloat &&
		0 < s.Width && s.Width <= info.MaxImage[0] && 0 < s.Height && s.Height <= info.MaxImage[1] &&
		s.RowPitch >= s.Width*s.Format.Size()
}

// suits reports whether an image may lie over m.
func suits(m *memory, s driver.Image, info *driver.Info) bool {
	pixel := s.Format.Size()
	return info.ImagePitchAlign > 0 && m.holds(driver.Span{Hi: s.RowPitch * s.Height}) &&
		s.RowPitch%(info.ImagePitchAlign*pixel) == 0 && m.offset%(info.ImageBaseAlign*pixel) == 0
}

type program struct{ *object }

func (c *context) Build(string) (driver.Program, error) {
	defer c.device.lock()()
	if err := c.device.enter("Build", c.object); err != nil {
		return nil, err
	}
	return &program{c.device.newObject(programKind, c.object)}, nil
}

type kernel struct {
	*object
	info driver.KernelInfo
}

func (p *program) Kernel(string) (driver.Kernel, error) {
	d := p.device
	defer d.lock()()
	if err := d.enter("Kernel", p.object); err != nil {
		return nil, err
	}
	return &kernel{d.newObject(kernelKind, p.object), driver.KernelInfo{MaxGroup: d.info.MaxGroup, NumParams: -1}}, nil
}

func (k *kernel) Info() *driver.KernelInfo { return &k.info }

func (c *context) NewLane(timed bool) (driver.Lane, error) {
	defer c.device.lock()()
	if err := c.device.enter("NewLane", c.object); err != nil {
		return nil, err
	}
	l := &lane{object: c.device.newObject(laneKind, c.object), owner: c, timed: timed, after: make(clock)}
	c.lanes[l] = true
	return l, nil
}

// drain runs all the work that the context has been given, as a device that
// has failed a wait must touch no more memory.
func (c *context) drain() {
	end := make(clock)
	for l := range c.lanes {
		l.flush()
		end[l] = l.enqueued
	}
	_ = c.device.await("", end) // a loss stops the work just as well
}
