package fuse

import (
	"slices"

	"github.com/sluice/sluice/internal/compiled"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
)

// A view is some elements that one or more steps use, with the first of those uses.
type view struct {
	compiled.View
	use
	first *step
	keeps bool // that step needs their earlier contents
}

type views []*view

func (f *fusion) views() (all views) {
	for _, s := range f.steps {
		for _, u := range s.uses {
			v := all.find(&u)
			if v == nil {
				v = &view{View: compiled.View{Fresh: true}, use: u, first: s}
				all = append(all, v)
			}
			if v.first == s { // which may have several arguments for it
				v.Fresh, v.keeps = v.Fresh && u.Defines, v.keeps || u.mode.Keeps()
			}
			v.Written = v.Written || u.mode.Writes()
		}
	}
	return all
}

func (all views) find(u *use) *view {
	if i := slices.IndexFunc(all, func(v *view) bool { return v.same(u) }); i >= 0 {
		return all[i]
	}
	return nil
}

// access returns how the steps use a view between them.
func (v *view) access() port.Mode {
	switch {
	case !v.Written:
		return port.Read
	case v.keeps:
		return port.ReadWrite
	}
	return port.Overwrite
}

// Command implements port.Fusion.
func (f *fusion) Command(private func(port.Store) bool) (*port.Command, error) {
	c, program, args := f.declare(private)
	// Portable Go is the steps' own, and needs memory for all their buffers.
	if info := c.Target.Info; info.RunsGo {
		if k, err := program.Load(); err != nil || info.Kind != driver.Host || !k.Compiles(f.last().Range.Size(), info.Units) {
			c, program, args = f.declare(func(port.Store) bool { return false })
		}
	}
	h := new(port.Handler)
	h.Begin(c)
	f.last().Again(h, program, args)
	return c, h.End().Seal()
}

// declare returns an open command that has the steps' accesses, and the program for it.
func (f *fusion) declare(private func(port.Store) bool) (*port.Command, *compiled.Program, *compiled.Packed) {
	c, all := port.NewCommand(), f.views()
	c.Begin(f.last().command.Target, nil)
	for _, v := range all {
		if !v.Fresh || !private(v.buffer.Store) {
			v.Ref = c.Declare(v.buffer, v.access())
		}
	}
	steps := make([]compiled.Step, len(f.steps))
	for i, s := range f.steps {
		steps[i] = compiled.Step{Call: s.call, Survey: s.survey, Views: make([]*compiled.View, len(s.call.Kernel.Args))}
		for _, u := range s.uses {
			steps[i].Views[u.arg] = &all.find(&u).View
		}
	}
	program, args := compiled.Fuse(steps)
	return c, program, args
}
