package reduction

import (
	"fmt"
	"reflect"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/compiled"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/fuse"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/internal/stale"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

// On the host a dense reduction combines its values in an order that no generated kernel has, so
// it cannot become part of one and keep its bits. Instead the kernels before it run for one of its
// blocks at a time, which it then finds in the cache.

// A reading stands for a dense reduction among those kernels. It has the same inputs, and no code.
type reading[T any] struct{ *compiled.Program }

type readingArgs[T any] struct{ x, y buffer.Reader[T] }

func newReading[T any]() *reading[T] {
	t := reflect.TypeFor[T]()
	ir := fmt.Sprintf("kir 1\nkernel reading 1\nbuffer x %d %d %s read\nbuffer y %[1]d %[2]d %[3]s read\nreturn\n",
		t.Size(), t.Align(), stale.Layout(t))
	nothing := func(*compiled.Call, compiled.Tile) error { return nil }
	return &reading[T]{compiled.New(ir, reflect.TypeFor[readingArgs[T]](), nothing, nil, stale.Verdict{})}
}

// offerDense lets a recording fuse the dense reduction that a command has been given, if it has
// blocks enough to keep the workers as busy as the kernels would.
func offerDense[T any](c *port.Command, d *dense, x, y buffer.Reader[byte], out buffer.Writer[byte], keep bool) {
	if c == nil || !c.Target.Fuses || c.Target.Info.Kind != driver.Host {
		return
	}
	bytes := readerRef(x).Access().Span.Len()
	if ceilDiv(bytes, hostBlockBytes) < max(minBlocks, c.Target.Info.Units) {
		return
	}
	again := func(h *port.Handler, p *compiled.Program, args *compiled.Packed) {
		d.launchAfter((*queue.Handler)(h), p, args, redeclareInput(h, x), redeclareInput(h, y), redeclareResult(h, out), keep)
	}
	fuse.Offer(c, &fuse.Launch{
		Program: cached(newReading[T]).Program, Args: raw.BytesOf(&readingArgs[byte]{x, y}),
		Range: port.Range(queue.Range1(bytes / d.size)), Results: 1, Outside: true, Again: again,
	})
}

// launchAfter is launch, with a program that has no loop to run for the elements of each block first.
func (d *dense) launchAfter(h *queue.Handler, p *compiled.Program, args *compiled.Packed, x, y buffer.Reader[byte], out buffer.Writer[byte], keep bool) {
	k, err := p.Load()
	if h.Fail(err); open(h) == nil {
		return
	}
	bytes := readerRef(x).Access().Span.Len()
	call := &compiled.Call{Kernel: k, Args: raw.BytesOf(args), Size: [3]int{bytes / d.size, 1, 1}}
	grid, blocks := k.Grid(&call.Size, minBlocks), ceilDiv(bytes, hostBlockBytes)
	units := hostBlockBytes / d.size / grid.Grain // in a block
	a := &blocksArgs{x, y, kernel.NewScratch[byte](h, blocks*d.size)}
	h.TryParallelFor(queue.Range1(blocks), func(c queue.Chunk) error {
		runner := compiled.Runner{Call: call}
		runner.Start(grid, true)
		defer runner.Stop()
		for block := c.Lo; block < c.Hi; block++ {
			if err := runner.Run(block*units, min((block+1)*units, grid.Units()), nil); err != nil {
				return port.Fault{Err: err}
			}
			d.runBlocks(a, queue.Chunk{Lo: block, Hi: block + 1})
		}
		return nil
	})
	finish(h, d.finish, serial, 1, finishArgs{out, a.partials, 0, blocks, keep})
}

func redeclareInput(h *port.Handler, x buffer.Reader[byte]) buffer.Reader[byte] {
	return buffer.Reader[byte](port.NewHandle[port.Reads, byte](redeclare(h, readerRef(x))))
}
