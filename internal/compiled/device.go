package compiled

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/emit/clc"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/port"
)

// A Source is a kernel in OpenCL C, without the checks that some launches cannot fail.
type Source struct {
	*clc.Program
	Entry  port.Entry
	proven Checks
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

// Source returns the OpenCL C that has all checks but those proven, here or to [Program.WithReducers].
func (p *Program) Source(k *Kernel, proven Checks) *Source {
	proven |= p.proven
	p.sources.Lock()
	defer p.sources.Unlock()
	if i := slices.IndexFunc(p.sources.list, func(s *Source) bool { return s.proven == proven }); i >= 0 {
		return p.sources.list[i]
	}
	omit := func(check *kir.Instr) bool {
		i := slices.Index(k.proof().checks, check)
		return i >= 0 && proven&(1<<i) != 0
	}
	s := &Source{Program: clc.Print(k.Kernel, clc.Options{Omit: omit, Reducers: p.reducers}), proven: proven}
	s.Entry = port.Entry{Source: s.Source, Name: s.Program.Entry, Explain: func(t driver.Trap) error {
		if check, operands := s.Failure(t.Code, t.Detail[:], k.Dims); check != nil {
			return k.faultOf(check, operands)
		}
		return nil
	}}
	p.sources.list = append(p.sources.list, s)
	return s
}
