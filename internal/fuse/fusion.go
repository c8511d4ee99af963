package fuse

import (
	"slices"

	"github.com/sluice/sluice/internal/compiled"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/port"
)

// These bound the time that a kernel takes to compile, and the registers that it wants.
const (
	maxSteps = 32
	maxCode  = 2000 // instructions
)

// A fusion implements port.Fusion. It does not change once it has stopped growing.
type fusion struct{ steps []*step }

// Fusion implements port.Fusible.
func (l *Launch) Fusion() port.Fusion {
	if s := stepOf(l.command); s != nil && !s.survey.Fallible {
		return &fusion{[]*step{s}}
	}
	return nil
}

func (f *fusion) last() *step { return f.steps[len(f.steps)-1] }

// Prepend implements port.Fusion.
func (f *fusion) Prepend(c *port.Command, chained bool) bool {
	s, last := stepOf(c), f.last()
	switch {
	case s == nil, s.Results > 0, f.steps[0].survey.Fallible,
		s.Range != last.Range, s.call.Kernel.Dims != last.call.Kernel.Dims,
		slices.ContainsFunc(f.steps, func(later *step) bool { return !s.suits(later) }),
		s.survey.Fallible && !f.skippedAfter(s):
		return false
	case s.call.Kernel.Loops:
		// A few items may be long work, which must not stop overlapping other work. And a
		// reduction that has no loop is planned for short items.
		if !chained || last.Results > 0 && !last.call.Kernel.Loops {
			return false
		}
	case !chained && !slices.ContainsFunc(f.steps, s.shares):
		return false
	}
	longer := fusion{slices.Concat([]*step{s}, f.steps)}
	if !longer.fits() {
		return false
	}
	*f = longer
	return true
}

// skippedAfter reports whether a kernel that stops at a failed check of an earlier step would
// leave things as separate commands do. Each step must then be skipped for want of its data. A
// device may run such a command all the same, but the host must leave its buffers untouched.
func (f *fusion) skippedAfter(failed *step) bool {
	onHost := failed.command.Target.Info.Kind == driver.Host
	spoiled := failed.written()
	for _, s := range f.steps {
		needs := slices.ContainsFunc(s.uses, func(u use) bool {
			return u.mode.Keeps() && slices.ContainsFunc(spoiled, u.buffer.Overlaps)
		})
		if !needs || onHost && len(s.written()) > 0 {
			return false
		}
		spoiled = append(spoiled, s.written()...)
	}
	return true
}

func (s *step) written() (buffers []*port.Buffer) {
	for _, u := range s.uses {
		if u.mode.Writes() {
			buffers = append(buffers, u.buffer)
		}
	}
	return buffers
}

// fits reports whether the kernel is within the limits.
func (f *fusion) fits() bool {
	code, bytes := 0, 0
	for _, s := range f.steps {
		code += kir.Count(s.call.Kernel.Body)
		for _, m := range s.call.Kernel.Args {
			if !m.Space.Global() {
				bytes += compiled.PackedSize(m)
			}
		}
	}
	for _, v := range f.views() {
		bytes += compiled.PackedSize(v.memory)
	}
	return len(f.steps) <= maxSteps && code <= maxCode && bytes <= compiled.MaxPacked
}

// Definer implements port.Fusion.
func (f *fusion) Definer(b *port.Buffer) *port.Command {
	for _, v := range f.views() {
		if v.Fresh && sameBytes(v.buffer, b) {
			return v.first.command
		}
	}
	return nil
}
