package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/ffi"
)

// A graph is a chain of kernel nodes, and its instance.
type graph struct {
	context      *context
	id, instance uintptr
	nodes        []node
	slots        []*trapSlot // by node, and perhaps more
	next         invocation
}

type node struct {
	invocation
	id  uintptr
	tag uint64
}

// nodeParams is a CUDA_KERNEL_NODE_PARAMS_v1.
type nodeParams struct {
	function    uintptr
	grid, block [3]uint32
	_           uint32 // dynamic shared memory
	parameters  uintptr
	_           uintptr // another way to give them
}

// NewGraph implements driver.Grapher.
func (c *context) NewGraph() driver.Graph { return &graph{context: c} }

func (g *graph) Set(launches []driver.Launch) error {
	return g.context.within(func() error {
		err := g.set(launches)
		if err != nil {
			err = errors.Join(err, g.destroy())
		}
		return err
	})
}

// set changes the parameters of the instance if it has the same kernels, and otherwise makes another.
func (g *graph) set(launches []driver.Launch) (err error) {
	for len(g.slots) < len(launches) {
		slot, err := g.context.traps.take(g.context)
		if err != nil {
			return err
		}
		slot.kept, g.slots = true, append(g.slots, slot)
	}
	d := g.context.device
	if !slices.EqualFunc(g.nodes, launches, func(n node, l driver.Launch) bool { return n.kernel == l.Kernel }) {
		if err := g.destroy(); err != nil {
			return err
		}
		if g.id, err = get[uintptr](d.call, cuGraphCreate, 0); err != nil {
			return err
		}
		g.nodes = make([]node, len(launches))
	}
	for i := range launches {
		if err := g.setNode(i, &launches[i]); err != nil {
			return err
		}
	}
	if g.instance == 0 {
		g.instance, err = get[uintptr](d.call, cuGraphInstantiate, g.id, 0)
	}
	return err
}

func (g *graph) setNode(i int, l *driver.Launch) (err error) {
	d, n := g.context.device, &g.nodes[i]
	if err := g.next.bind(l, g.slots[i]); err != nil {
		return err
	}
	if n.tag = l.Tag; n.blocks == g.next.blocks && n.block == g.next.block && slices.Equal(n.words, g.next.words) {
		return nil
	}
	n.invocation, g.next = g.next, n.invocation
	params := &nodeParams{function: n.kernel.id, parameters: n.parameters()}
	defer runtime.KeepAlive(params)
	for dim, blocks := range n.blocks {
		if blocks > d.maxGrid[dim] {
			return fmt.Errorf("kernel %q takes more than one grid", n.kernel.name)
		}
		params.grid[dim], params.block[dim] = uint32(blocks), uint32(n.block[dim])
	}
	switch {
	case g.instance != 0:
		return d.call(cuGraphExecKernelNodeSetParams, g.instance, n.id, ffi.Addr(params))
	case i == 0:
		n.id, err = get[uintptr](d.call, cuGraphAddKernelNode, g.id, 0, 0, ffi.Addr(params))
	default:
		n.id, err = get[uintptr](d.call, cuGraphAddKernelNode, g.id, ffi.Addr(&g.nodes[i-1].id), 1, ffi.Addr(params))
	}
	return err
}

func (g *graph) Launch(on driver.Lane, tag uint64) error {
	l, slots := on.(*lane), g.slots[:len(g.nodes)]
	for i, slot := range slots {
		if err := l.arm(slot, tag+g.nodes[i].tag); err != nil {
			return err
		}
	}
	if err := g.context.call(cuGraphLaunch, g.instance, l.stream); err != nil {
		return err
	}
	l.slots = append(l.slots, slots...)
	return nil
}

func (g *graph) destroy() (err error) {
	if g.instance != 0 {
		err = released(g.context.call(cuGraphExecDestroy, g.instance))
	}
	if g.id != 0 {
		err = errors.Join(err, released(g.context.call(cuGraphDestroy, g.id)))
	}
	g.id, g.instance, g.nodes = 0, 0, nil
	return err
}

func (g *graph) Release() error {
	for _, slot := range g.slots {
		slot.kept = false
	}
	g.context.traps.collect(g.slots)
	return g.destroy()
}
