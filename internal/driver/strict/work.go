package strict

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/internal/driver"
)

// Launch accepts a nil Kernel, as the host does.
func (l *lane) Launch(launch *driver.Launch, signal bool) (driver.Fence, error) {
	d := l.device
	defer d.lock()()
	objects := []*object{l.object}
	if launch.Kernel != nil {
		objects = append(objects, baseOf(launch.Kernel))
	}
	for _, arg := range launch.Args {
		if arg.Memory != nil {
			objects = append(objects, baseOf(arg.Memory))
		}
	}
	if err := d.enter("Launch", objects...); err != nil {
		return nil, err
	}
	if problem := launchProblem(launch, &d.info); problem != "" {
		return nil, d.violate(ErrInvalid, "Launch of %v in groups of %v: %s", launch.Global, launch.Group, problem)
	}
	d.counts.Launches++
	if l.unfenced++; l.unfenced == driver.MaxUnfenced+1 {
		_ = d.violate(ErrUnfenced, "%v", l)
	}
	var f driver.Fence
	if own := forHost(launch); signal {
		f = l.signal(func() (driver.Fence, error) { return l.host.Launch(own, true) })
	} else {
		l.enqueue(command{run: func() { _, _ = l.host.Launch(own, false) }})
	}
	if k, ok := launch.Kernel.(*kernel); ok {
		k.usedBy(l, false)
	}
	for _, arg := range launch.Args {
		if m, ok := arg.Memory.(*memory); ok {
			l.touch("Launch", m, false)
		}
	}
	return f, nil
}

// forHost returns what the host needs of a launch, sharing no slice with it.
func forHost(launch *driver.Launch) *driver.Launch {
	own := &driver.Launch{Args: make([]driver.Arg, len(launch.Args)), Tag: launch.Tag, Go: launch.Go}
	for i, arg := range launch.Args {
		if m, ok := arg.Memory.(*memory); ok {
			own.Args[i] = driver.Arg{Kind: driver.MemoryArg, Memory: m.host}
		}
	}
	return own
}

// launchProblem says what is wrong with a launch, if anything.
func launchProblem(l *driver.Launch, info *driver.Info) string {
	if l.Go == nil {
		return "no Go code"
	}
	if l.Dims < 1 || l.Dims > 3 {
		return "not 1 to 3 dimensions"
	}
	items, local := 1, 0
	for i := range l.Dims {
		if l.Group[i] <= 0 || l.Global[i] <= 0 || l.Global[i]%l.Group[i] != 0 {
			return "the range is not a positive multiple of the group"
		}
		if items *= l.Group[i]; l.Group[i] > info.MaxGroupDim[i] || items > info.MaxGroup {
			return "the group is too large"
		}
	}
	for _, arg := range l.Args {
		if arg.Kind != driver.LocalArg {
			continue
		}
		if local += arg.Size; arg.Size <= 0 || local > info.LocalMemory {
			return "local memory is empty or too large"
		}
	}
	return ""
}

func (l *lane) Fill(dst driver.Memory, s driver.Span, pattern []byte) error {
	d := l.device
	defer d.lock()()
	if err := d.enter("Fill", l.object, baseOf(dst)); err != nil {
		return err
	}
	m := dst.(*memory)
	if !m.holds(s) || len(pattern) == 0 || s.Len()%len(pattern) != 0 {
		return d.violate(ErrInvalid, "Fill %v of %v, which has %d bytes, with a pattern of %d", s, m, m.size(), len(pattern))
	}
	d.counts.Fills++
	pattern = slices.Clone(pattern)
	l.enqueue(command{run: func() { _ = l.host.Fill(m.host, s, pattern) }})
	l.touch("Fill", m, true)
	return nil
}

func (l *lane) Copy(dst, src driver.Place, size [3]int) error {
	d := l.device
	defer d.lock()()
	if err := d.enter("Copy", l.object, baseOf(dst.Memory), baseOf(src.Memory)); err != nil {
		return err
	}
	to, from := dst.Memory.(*memory), src.Memory.(*memory)
	switch {
	case !fits(dst, size) || !fits(src, size) || to.kind == imageKind && from.kind == imageKind:
		return d.violate(ErrInvalid, "Copy of %v to %+v from %+v", size, dst, src)
	case to.root == from.root && overlap(append(rows(dst, size), rows(src, size)...), size[1]*size[2]):
		return d.violate(ErrInvalid, "Copy of %v to %+v overlaps its source %+v", size, dst, src)
	}
	d.counts.Copies++
	dst.Memory, src.Memory = to.host, from.host
	l.enqueue(command{run: func() { _ = l.host.Copy(dst, src, size) }})
	l.touch("Copy", to, true)
	l.touch("Copy", from, false)
	return nil
}

// fits reports whether a box is not empty and lies in a buffer, or is a whole image.
func fits(p driver.Place, size [3]int) bool {
	m := p.Memory.(*memory)
	if m.kind == imageKind {
		return size == [3]int{m.shape.Width * m.shape.Format.Size(), m.shape.Height, 1}
	}
	end := p.Offset + size[0] + (size[1]-1)*p.RowPitch + (size[2]-1)*p.SlicePitch
	return slices.Min(size[:]) > 0 && p.RowPitch >= 0 && p.SlicePitch >= 0 && m.holds(driver.Span{Lo: p.Offset, Hi: end})
}

// rows returns where in their allocation the rows of a box are.
func rows(p driver.Place, size [3]int) []driver.Span {
	m := p.Memory.(*memory)
	if m.kind == imageKind {
		p = driver.Place{RowPitch: m.shape.RowPitch}
	}
	var spans []driver.Span
	for z := range size[2] {
		for y := range size[1] {
			lo := m.offset + p.Offset + y*p.RowPitch + z*p.SlicePitch
			spans = append(spans, driver.Span{Lo: lo, Hi: lo + size[0]})
		}
	}
	return spans
}

// overlap reports whether one of the first n rows overlaps one of the others.
func overlap(rows []driver.Span, n int) bool {
	slices.SortFunc(rows[:n], func(a, b driver.Span) int { return cmp.Compare(a.Lo, b.Lo) })
	return slices.ContainsFunc(rows[n:], func(s driver.Span) bool {
		i, _ := slices.BinarySearchFunc(rows[:n], s.Lo+1, func(r driver.Span, lo int) int { return cmp.Compare(r.Hi, lo) })
		return i < n && rows[i].Overlaps(s)
	})
}

func (l *lane) Write(dst driver.Memory, host []byte, spans []driver.Span) error {
	return l.transfer(true, dst, host, spans)
}

func (l *lane) Read(src driver.Memory, host []byte, spans []driver.Span) error {
	return l.transfer(false, src, host, spans)
}

func (l *lane) transfer(write bool, target driver.Memory, host []byte, spans []driver.Span) error {
	d := l.device
	defer d.lock()()
	call, move, count := "Read", l.host.Read, &d.counts.Reads
	if write {
		call, move, count = "Write", l.host.Write, &d.counts.Writes
	}
	if err := d.enter(call, l.object, baseOf(target)); err != nil {
		return err
	}
	m := target.(*memory)
	for _, s := range spans {
		if !m.holds(s) || s.Hi > len(host) {
			return d.violate(ErrInvalid, "%s %v of %v, which has %d bytes, and of %d on the host", call, s, m, m.size(), len(host))
		}
	}
	*count++
	l.enqueue(command{run: func() { _ = move(m.host, host, spans) }})
	l.touch(call, m, write)
	return l.drain(call)
}
