package compiled

import (
	"math"
	"runtime"
	"sync"

	"github.com/sluice/sluice/internal/emit/spmd"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/native"
)

// A variant is a kind of launch that has machine code of its own.
type variant uint8

const (
	narrow    variant = 1 << iota // no unit fills a vector
	wide                          // units fill the processor's widest vectors
	large                         // some size does not fit in 32 bits
	streaming                     // some argument that is written is far larger than a cache
	variants
)

// natives holds the code for each variant, which is made when it is first needed.
type natives [variants]struct {
	once sync.Once
	code *native.Code
}

// code returns the machine code for a variant, or nil if there can be none.
func (k *Kernel) code(v variant) *native.Code {
	n := &k.native[v]
	n.once.Do(func() {
		options := spmd.Options{MaxSize: math.MaxInt32, Lanes: native.LeastLanes, Narrow: v&narrow != 0, Streams: v&streaming != 0}
		if v&wide != 0 {
			options.Lanes = native.Lanes()
		}
		if v&large != 0 {
			options.MaxSize = math.MaxInt64
		}
		n.code, _ = native.Compile(k.Kernel, options) // the portable Go gives the same results
	})
	return n.code
}

// tiny is the most items for which machine code would not earn back the way into it.
const tiny = 8

// A Runner is one goroutine's use of a Call.
type Runner struct {
	*Call
	grid  Grid
	frame *native.Frame // or nil, for portable Go
}

// Start chooses machine code for a grid if that is allowed and can be had, and otherwise
// portable Go. The runner must be stopped.
func (r *Runner) Start(g Grid, machineCode bool) {
	r.grid = g
	if k := r.Kernel; machineCode && (k.Loops || k.Grouped() || k.elides || g.X*g.Y*g.Z > tiny) && native.Lanes() > 0 {
		r.frame = r.newFrame(g)
	}
}

// Stop ends the use of the call's memory.
func (r *Runner) Stop() {
	if r.frame != nil {
		r.frame.Release()
		r.frame = nil
	}
}

// Rebind follows the cells to other memory of the same length.
func (r *Runner) Rebind() {
	if r.frame != nil {
		r.bind(r.frame)
	}
}

// Run does the units of the grid from lo up to hi. It calls done, which may be nil, after each tile.
func (r *Runner) Run(lo, hi int, done func()) error {
	for k := r.Kernel; lo < hi; {
		tile, units := k.tile(r.grid, lo, hi)
		if lo += units; r.frame == nil {
			if err := k.portable(r.Call, tile); err != nil {
				return err
			}
		} else if check, operands := r.frame.Run(&[...]int{tile.X.Lo, tile.X.Hi, tile.Y.Lo, tile.Y.Hi, tile.Z}); check != nil {
			return k.faultOf(check, operands)
		}
		if done != nil {
			done()
		}
	}
	runtime.KeepAlive(r.Call) // whose memory the frame refers to
	return nil
}

// Compiles reports whether there is machine code for a range.
func (k *Kernel) Compiles(size [3]int, workers int) bool {
	return native.Lanes() > 0 && k.code(k.variant(k.Grid(&size, workers))) != nil
}

// variant returns that for a grid, whatever the arguments are.
func (k *Kernel) variant(g Grid) (v variant) {
	row := min(g.Grain, g.X)
	if k.Grouped() {
		row = max(k.Group[0], native.LeastLanes)
	}
	if row < native.LeastLanes {
		v = narrow
	} else if row > native.LeastLanes && native.Lanes() > native.LeastLanes {
		v = wide
	}
	if max(g.X, g.Y, g.Z) > math.MaxInt32 {
		v |= large
	}
	return v
}

// newFrame returns one that is bound to the call's arguments, or nil.
func (c *Call) newFrame(g Grid) *native.Frame {
	v := c.Kernel.variant(g)
	if c.streams(g) {
		v |= streaming
	}
	for {
		code := c.Kernel.code(v)
		if code == nil {
			return nil
		}
		frame := code.Frame(c.Size)
		if c.bind(frame) <= math.MaxInt32 || v&large != 0 {
			return frame
		}
		frame.Release()
		v |= large
	}
}

// beyondCache is more bytes than a launch can expect to find in the cache again.
const beyondCache = 64 << 20

// streams reports whether the items of a grid, with an element each, write that much of some argument.
func (c *Call) streams(g Grid) bool {
	for arg, m := range c.Kernel.Args {
		if m.Space.Global() && m.Writable() && len(c.Bytes(arg)) >= beyondCache && g.X*g.Y*g.Z >= beyondCache/max(m.Size, 1) {
			return true
		}
	}
	return false
}

// bind gives a frame the arguments, and returns the largest of their dimensions.
func (c *Call) bind(frame *native.Frame) (largest int) {
	for arg := range c.Kernel.slots {
		dims := c.dims(arg)
		dims[kir.Origin] = c.origin(arg)
		frame.Bind(arg, c.Bytes(arg), &dims)
		for _, n := range dims[:c.Kernel.slots[arg].Space.Dimensions()] {
			largest = max(largest, n)
		}
	}
	return largest
}
