package reduction

import (
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/compiled"
	"github.com/sluice/sluice/internal/fuse"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/kernel/abi"
	"github.com/sluice/sluice/queue"
)

// fusedDefs holds the *Def[compiled.Packed, R] of each fused program.
var fusedDefs sync.Map

// offer lets a recording fuse a launch of a generated kernel with those before it. The fused
// kernel has the same range, reducers and targets, and so the same plan.
func (d *Def[A, R]) offer(c *port.Command, r queue.Range, args A, targets []Target) {
	own := slices.Clone(targets)
	again := func(h *port.Handler, p *compiled.Program, args *compiled.Packed) {
		def, ok := fusedDefs.Load(p)
		if !ok {
			def, _ = fusedDefs.LoadOrStore(p, Define(Spec[compiled.Packed, R]{Program: (*abi.Program[compiled.Packed])(p)}))
		}
		targets := slices.Clone(own)
		for i := range targets {
			result := targets[i].out.Access()
			targets[i].out = h.Declare(result.Buffer, result.Mode)
		}
		def.(*Def[compiled.Packed, R]).Launch((*queue.Handler)(h), r, *args, targets...)
	}
	fuse.Offer(c, &fuse.Launch{Program: d.program(), Args: raw.BytesOf(&args), Range: port.Range(r), Results: len(own), Again: again})
}
