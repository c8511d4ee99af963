package kernel

import (
	"fmt"

	"github.com/sluice/sluice/buffer"
)

// Index is the first parameter of a Go kernel that runs once for each item
// of a one-dimensional range. A kernel with no index runs once.
type Index = int

// Index2 is an [Index] in two dimensions. X varies fastest.
type Index2 struct{ X, Y int }

// Index3 is an [Index] in three dimensions. X varies fastest.
type Index3 struct{ X, Y, Z int }

// In is a buffer that a Go kernel only reads. "sluice gen" refuses a kernel that
// could write to it.
type In[T any] []T

// Out is a buffer that a Go kernel writes. The elements that it leaves alone
// keep their values.
type Out[T any] []T

// InOut is a buffer that a Go kernel reads and writes.
type InOut[T any] []T

// Overwrite is a buffer of which a Go kernel writes every element, so that its
// earlier contents need not be moved. See [buffer.Buffer.Overwrite].
type Overwrite[T any] []T

// ImageIn is an image that a Go kernel only reads. The kernel can use its
// methods, its Width and its Height.
type ImageIn[P buffer.Pixel] buffer.Pixels[P]

// At returns a pixel. It panics with [ErrIndex] outside the image.
func (m ImageIn[P]) At(x, y int) P {
	if uint(x) >= uint(m.Width) || uint(y) >= uint(m.Height) {
		panic(errPixel)
	}
	return m.Data[x+y*m.Pitch]
}

// ImageOut is an image that a Go kernel writes, and may read. The pixels that it
// leaves alone keep their values.
type ImageOut[P buffer.Pixel] buffer.Pixels[P]

// At is like [ImageIn.At].
func (m ImageOut[P]) At(x, y int) P { return ImageIn[P](m).At(x, y) }

// Set changes a pixel. It panics with [ErrIndex] outside the image.
func (m ImageOut[P]) Set(x, y int, p P) {
	if uint(x) >= uint(m.Width) || uint(y) >= uint(m.Height) {
		panic(errPixel)
	}
	m.Data[x+y*m.Pitch] = p
}

// ImageOverwrite is an image of which a Go kernel writes every pixel, so that
// its earlier contents need not be moved.
type ImageOverwrite[P buffer.Pixel] buffer.Pixels[P]

// Set is like [ImageOut.Set].
func (m ImageOverwrite[P]) Set(x, y int, p P) { ImageOut[P](m).Set(x, y, p) }

var errPixel = fmt.Errorf("pixel %w", ErrIndex)
