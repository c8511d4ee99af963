package port

import (
	"slices"

	"github.com/sluice/sluice/internal/region"
)

// Sequential reports whether a command can be part of a [Sequence]: it only launches kernels, which
// print nothing and take their buffers where they lie.
func (c *Command) Sequential() bool {
	if c == nil || c.Op != OpKernel || len(c.Launches) == 0 || c.Prints() {
		return false
	}
	return !slices.ContainsFunc(c.Launches, func(l Launch) bool {
		return slices.ContainsFunc(l.Args, func(a Arg) bool { return a.Kind == ViewArg || a.Kind == ImageArg })
	})
}

// A Sequence makes one command of the launches of several for a device. As those run one after another, they
// share their scratch. The zero Sequence is empty.
type Sequence struct {
	command  *Command
	accesses map[view]int64
}

type view struct {
	store Store
	shape region.Box
}

// Append adds a command's launches, as those of the given step. It reads only what a replay does not change.
func (s *Sequence) Append(part *Command, step int) {
	if s.command == nil {
		s.command, s.accesses = NewCommand(), map[view]int64{}
		s.command.Begin(part.Target, nil)
		s.command.Do(OpKernel)
		s.command.AddPass(1)
	}
	c, accesses := s.command, s.declare(part)
	for i := range part.Scratch {
		if i == len(c.Scratch) {
			c.Lease(Scratch{})
		}
		c.Scratch[i].Size = max(c.Scratch[i].Size, part.Scratch[i].Size)
	}
	for _, l := range part.Launches {
		l.Args, l.Step = slices.Clone(l.Args), step
		for i, arg := range l.Args {
			if arg.Kind == StoreArg || arg.Kind == OffsetArg || arg.Kind == PlacedArg {
				l.Args[i].N = accesses[arg.N]
			}
		}
		*c.AddLaunch() = l
	}
}

// declare returns the access that stands for each of a part's.
func (s *Sequence) declare(part *Command) []int64 {
	c, indices := s.command, make([]int64, len(part.Accesses))
	earlier := len(c.Accesses)
	for i := range part.Accesses {
		b, mode := part.Accesses[i].Buffer, part.Accesses[i].Mode
		index, known := s.accesses[view{b.Store, b.Shape}]
		if !known {
			index = int64(c.Declare(b, mode).Index())
			s.accesses[view{b.Store, b.Shape}] = index
		}
		// What an earlier part overwrites need not be fetched for a later one.
		if a := &c.Accesses[index]; a.Mode != mode && (a.Mode != Overwrite || int(index) >= earlier) {
			a.Mode = ReadWrite
		}
		indices[i] = index
	}
	return indices
}

// Command returns the whole as a sealed command that has no Draft and is not pooled.
func (s *Sequence) Command() (*Command, error) { return s.command, s.command.Seal() }
