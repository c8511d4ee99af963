package compiled

import (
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
	proven checkSet
}

// maxSources bounds the builds that one kernel's launches can cause.
const maxSources = 4

type sources struct {
	sync.Mutex
	list []*Source
}

// Source returns the OpenCL C for a launch. Without a call, it keeps every check.
func (p *Program) Source(k *Kernel, c *Call) *Source {
	var proven checkSet
	if c != nil && !k.Unchecked {
		proven = k.proof().run(c)
	}
	p.sources.Lock()
	defer p.sources.Unlock()
	find := func() int {
		return slices.IndexFunc(p.sources.list, func(s *Source) bool { return s.proven == proven })
	}
	if find() < 0 && len(p.sources.list) >= maxSources {
		proven = 0
	}
	if i := find(); i >= 0 {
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
