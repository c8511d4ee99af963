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
	narrow variant = 1 << iota // no unit fills a vector
	wide                       // units fill the processor's widest vectors
	large                      // some size does not fit in 32 bits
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
		options := spmd.Options{MaxSize: math.MaxInt32, Lanes: vectorGrain, Narrow: v&narrow != 0}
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

// Run does the units of a grid from lo up to hi: as machine code if that is allowed and
// can be had, and otherwise as portable Go. It calls done, which may be nil, after each tile.
func (c Call) Run(g Grid, lo, hi int, machineCode bool, done func()) error {
	k := c.Kernel
	var frame *native.Frame
	if machineCode && (k.Loops || k.Grouped() || g.Size[0]*g.Size[1]*g.Size[2] > tiny) && native.Lanes() > 0 {
		if frame = c.frame(g); frame != nil {
			defer frame.Release()
		}
	}
	for lo < hi {
		tile, units := k.tile(g, lo, hi)
		if c.Tile, lo = tile, lo+units; frame == nil {
			if err := k.portable(c); err != nil {
				return err
			}
		} else if check, operands := frame.Run((*[len(tile)]int)(&tile)); check != nil {
			return k.faultOf(check, operands)
		}
		if done != nil {
			done()
		}
	}
	runtime.KeepAlive(c) // whose memory the frame refers to
	return nil
}

// frame returns one that is bound to the call's arguments, or nil.
func (c *Call) frame(g Grid) *native.Frame {
	var v variant
	row := min(g.Grain, g.Size[0])
	if c.Kernel.Grouped() {
		row = max(c.Kernel.Group[0], vectorGrain)
	}
	if row < vectorGrain {
		v = narrow
	} else if row > vectorGrain && native.Lanes() > vectorGrain {
		v = wide
	}
	if max(g.Size[0], g.Size[1], g.Size[2]) > math.MaxInt32 {
		v |= large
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

// bind gives a frame the arguments, and returns the largest of their dimensions.
func (c *Call) bind(frame *native.Frame) (largest int) {
	for arg := range c.Kernel.slots {
		var dims [3]int
		switch s := &c.Kernel.slots[arg]; s.Space {
		case kir.Image:
			dims = [3]int{c.Dim(arg, kir.Width), c.Dim(arg, kir.Height), c.Dim(arg, kir.Pitch)}
		case kir.Buffer, kir.ArrayReducer:
			dims[kir.Length] = c.Dim(arg, kir.Length)
		}
		frame.Bind(arg, c.Bytes(arg), dims)
		largest = max(largest, dims[0], dims[1], dims[2])
	}
	return largest
}
