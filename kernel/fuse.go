package kernel

import (
	"sync"

	"github.com/sluice/sluice/internal/compiled"
	"github.com/sluice/sluice/internal/fuse"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/kernel/abi"
	"github.com/sluice/sluice/queue"
)

// fusedDefs holds the *Def[compiled.Packed] of each fused program.
var fusedDefs sync.Map

// offer lets a recording fuse a launch of a generated kernel with others.
func (d *definition) offer(c *port.Command, r port.Range, args arguments) {
	again := func(h *port.Handler, p *compiled.Program, args *compiled.Packed) {
		def, ok := fusedDefs.Load(p)
		if !ok {
			def, _ = fusedDefs.LoadOrStore(p, Define(Spec[compiled.Packed]{Program: (*abi.Program[compiled.Packed])(p)}))
		}
		def.(*Def[compiled.Packed]).Launch((*queue.Handler)(h), queue.Range(r), *args)
	}
	fuse.Offer(c, &fuse.Launch{Program: d.program, Args: args, Range: r, Again: again})
}

// packedFields describes the arguments of a fused program, which no struct type does.
func packedFields(p *compiled.Program) (fields []field, _ error) {
	k, err := p.Load()
	if err != nil {
		return nil, err
	}
	k.Fields(func(m *kir.Memory, offset int) {
		f := field{name: m.Name, window: m.Space == kir.Window, offset: offset, size: m.Size}
		switch {
		case m.Space == kir.Image && m.Writable():
			f.role = writesImage
		case m.Space == kir.Image:
			f.role = readsImage
		case m.Writable():
			f.role = writes
		case m.Space.Global():
			f.role = reads
		}
		fields = append(fields, f)
	})
	return fields, nil
}
