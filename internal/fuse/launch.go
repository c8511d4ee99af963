// Package fuse decides which recorded launches can become one kernel, and makes its command.
//
// Packages kernel and reduction [Offer] each launch of a generated kernel that is recorded.
// Package graph then grows a port.Fusion from the last of some commands backwards, and asks it
// for a command. That is an ordinary launch, through the package that made the last one, of a
// program from package compiled. So it runs on any device, and a reduction keeps its plan.
package fuse

import (
	"slices"

	"github.com/sluice/sluice/internal/compiled"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/port"
)

// A Launch is all that a command does, unless more is added to it.
type Launch struct {
	Program *compiled.Program
	Args    []byte // the struct of arguments
	Range   port.Range
	Results int // the accesses that are the targets of its reducers
	// Again describes the same launch in another command, with a fused program in place of its own.
	Again func(*port.Handler, *compiled.Program, *compiled.Packed)

	command *port.Command
	passes  int
}

// Offer says that a command which is open has just been given a launch, as its first.
func Offer(c *port.Command, l *Launch) {
	l.command, l.passes = c, len(c.Passes)
	c.More().Fusible = l
}

// A step is a launch that has been found fit to fuse.
type step struct {
	*Launch
	call    compiled.Call
	survey  *compiled.Survey
	uses    []use
	results []*port.Buffer
}

// A use is an argument of a step that is a buffer or an image.
type use struct {
	compiled.Use
	arg    int
	memory *kir.Memory
	buffer *port.Buffer
	mode   port.Mode
}

// stepOf returns a command as a step, or nil if it cannot be fused with any other.
func stepOf(c *port.Command) *step {
	l, ok := c.Fusible.(*Launch)
	if !ok || len(c.Passes) != l.passes || c.Prints() {
		return nil
	}
	k, err := l.Program.Load()
	size := l.Range.Size()
	if err != nil || k.Grouped() || slices.Contains(size[:], 0) ||
		slices.ContainsFunc(size[k.Dims:], func(n int) bool { return n > 1 }) ||
		kir.Contains(k.Body, func(in *kir.Instr) bool { return in.Op.Atomic() }) {
		return nil
	}
	s := &step{Launch: l, call: compiled.Call{Kernel: k, Args: l.Args, Size: size}}
	s.survey = s.call.Survey()
	given := make([]bool, len(c.Accesses))
	for arg, m := range k.Args {
		if m.Space.Global() {
			i := s.call.Ref(arg).Index()
			given[i], s.uses = true, append(s.uses, use{s.survey.Uses[arg], arg, m, c.Accesses[i].Buffer, c.Accesses[i].Mode})
		}
	}
	for i := range given {
		if !given[i] {
			s.results = append(s.results, c.Accesses[i].Buffer)
		}
	}
	if len(s.results) != l.Results || !s.suits(s) {
		return nil
	}
	return s
}

// suits reports whether an item of one step depends on no other item of another, or of itself.
func (s *step) suits(other *step) bool {
	for _, a := range s.uses {
		if a.mode.Writes() && slices.ContainsFunc(other.results, a.buffer.Overlaps) {
			return false
		}
		for _, b := range other.uses {
			conflict := (a.mode.Writes() || b.mode.Writes()) && (a.same(&b) || a.buffer.Overlaps(b.buffer))
			if conflict && (!a.same(&b) || !a.Own || !b.Own) {
				return false
			}
		}
	}
	return true
}

// same reports whether two uses see the same elements.
func (u *use) same(other *use) bool {
	a, b := u.buffer, other.buffer
	return sameBytes(a, b) && u.memory.Space == other.memory.Space && u.memory.Layout == other.memory.Layout &&
		(a.Box == b.Box || a.Box != nil && b.Box != nil && *a.Box == *b.Box)
}

func sameBytes(a, b *port.Buffer) bool {
	return a.Store == b.Store && a.Span == b.Span && a.Shape == b.Shape
}

// shares reports whether two steps use some of the same elements.
func (s *step) shares(other *step) bool {
	return slices.ContainsFunc(s.uses, func(u use) bool {
		return slices.ContainsFunc(other.uses, func(v use) bool { return u.same(&v) })
	})
}
