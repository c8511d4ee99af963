package compiled

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/emit/clc"
	"github.com/sluice/sluice/internal/emit/ptx"
	"github.com/sluice/sluice/internal/emit/simt"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/port"
)

// A Source is a kernel in a device's dialect, without the checks that some launches cannot fail.
type Source struct {
	*simt.Program
	Entry   port.Entry
	dialect driver.Dialect
	proven  Checks
}

// Reducers is the code with which package reduction walks a range, in each dialect.
type Reducers struct {
	OpenCLC func([]clc.Reducer) string
	PTX     func(*simt.Thread)
}

// maxProofs bounds the builds that one kernel's launches can cause.
const maxProofs = 4

type sources struct {
	sync.Mutex
	proofs []Checks
	list   []*Source
}

// Prove returns checks that a launch cannot fail. Once it has given a few different
// answers, it gives the best of those that holds.
func (p *Program) Prove(c *Call) Checks {
	if c.Kernel.Unchecked {
		return 0
	}
	proven := c.Kernel.proof().run(c)
	p.sources.Lock()
	defer p.sources.Unlock()
	switch {
	case slices.Contains(p.sources.proofs, proven):
	case len(p.sources.proofs) < maxProofs:
		p.sources.proofs = append(p.sources.proofs, proven)
	default:
		var best Checks
		for _, old := range p.sources.proofs {
			if old&^proven == 0 && bits.OnesCount64(uint64(old)) > bits.OnesCount64(uint64(best)) {
				best = old
			}
		}
		return best
	}
	return proven
}

// Source returns the source that has all checks but those proven, here or to [Program.WithReducers].
func (p *Program) Source(k *Kernel, dialect driver.Dialect, proven Checks) *Source {
	proven |= p.proven
	p.sources.Lock()
	defer p.sources.Unlock()
	if i := slices.IndexFunc(p.sources.list, func(s *Source) bool { return s.dialect == dialect && s.proven == proven }); i >= 0 {
		return p.sources.list[i]
	}
	omit := func(check *kir.Instr) bool {
		i := slices.Index(k.proof().checks, check)
		return i >= 0 && proven&(1<<i) != 0
	}
	s := &Source{dialect: dialect, proven: proven}
	if dialect == driver.PTX {
		s.Program = ptx.Print(k.Kernel, ptx.Options{Omit: omit, Walk: p.reducers.PTX})
	} else {
		s.Program = clc.Print(k.Kernel, clc.Options{Omit: omit, Reducers: p.reducers.OpenCLC})
	}
	s.Entry = port.Entry{Source: s.Source, Name: s.Program.Entry, Explain: func(t driver.Trap) error {
		if check, operands := s.Sites.Failure(t.Code, t.Detail[:], k.Dims); check != nil {
			return k.faultOf(check, operands)
		}
		return nil
	}}
	p.sources.list = append(p.sources.list, s)
	return s
}
