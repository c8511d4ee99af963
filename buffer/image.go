package buffer

import (
	"math"

	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/queue"
)

// Pixel is the element of an image: grey or RGBA, in bytes or floats. OpenCL C
// uses read_imagef and write_imagef for all four, and sees a byte as a float
// from 0 to 1.
type Pixel interface {
	uint8 | [4]uint8 | float32 | [4]float32
}

// An Image is a two-dimensional array of pixels that lies in a buffer. An
// OpenCL C kernel gets it as an image2d_t: over the buffer's own memory where
// the device and the alignment allow, and otherwise through a copy on the device.
type Image[P Pixel] struct {
	port   port.Buffer
	pixels *Buffer[P]
	owner  bool // closing the image closes pixels
}

// NewImage returns an image of zero pixels, in a buffer of its own.
func NewImage[P Pixel](g *graph.Graph, width, height int, options ...Option) *Image[P] {
	if width < 0 || height < 0 || (height > 0 && width > math.MaxInt/height) {
		return ImageOver(failed[P](port.Invalidf("an image cannot be %d by %d", width, height)), 0, 0, 0)
	}
	m := ImageOver(New[P](g, width*height, options...), width, height, width)
	m.owner = true
	return m
}

// ImageOver returns an image in which pixel (x, y) is element x + y*pitch of b.
// It shares b's contents, leaves the elements between its rows alone, and is
// closed with b.
func ImageOver[P Pixel](b *Buffer[P], width, height, pitch int) *Image[P] {
	m := &Image[P]{pixels: b, port: cut(b.inner(), Box{Width: width, Height: height, RowPitch: pitch}, raw.Size[P]())}
	if m.port.Err == nil {
		m.port.Box.Format = format[P]()
	}
	return m
}

func format[P Pixel]() driver.Format {
	switch any(*new(P)).(type) {
	case uint8:
		return driver.Gray8
	case [4]uint8:
		return driver.RGBA8
	case float32:
		return driver.GrayFloat
	}
	return driver.RGBAFloat
}

// region implements [Region].
func (m *Image[P]) region() (*port.Buffer, [0]P) {
	if m == nil {
		return &missing, [0]P{}
	}
	return made(&m.port), [0]P{}
}

func (m *Image[P]) inner() *port.Buffer {
	p, _ := m.region()
	return p
}

// Err returns why the image could not be made, or nil.
func (m *Image[P]) Err() error { return m.inner().Err }

// Size returns the image's size in pixels.
func (m *Image[P]) Size() (width, height int) {
	if box := m.inner().Box; box != nil {
		return count[P](box.Size[0]), box.Size[1]
	}
	return 0, 0
}

// Buffer returns the buffer that the image lies in, for host access.
func (m *Image[P]) Buffer() *Buffer[P] {
	if m == nil {
		return nil
	}
	return m.pixels
}

// Close ends the use of the image, and of its buffer if it came from [NewImage].
// It is otherwise like closing a view: see [Buffer.Close].
func (m *Image[P]) Close() error {
	if m != nil && m.owner {
		return m.pixels.Close()
	}
	return closeBuffer(m.inner(), true)
}

// Read is like [Buffer.Read].
func (m *Image[P]) Read(h *queue.Handler) ImageReader[P] {
	return ImageReader[P](port.NewHandle[port.ReadsImage, P]((*port.Handler)(h).Declare(m.inner(), port.Read)))
}

// Write is like [Buffer.Write].
func (m *Image[P]) Write(h *queue.Handler) ImageWriter[P] { return m.writer(h, port.Write) }

// Overwrite is like [Buffer.Overwrite].
func (m *Image[P]) Overwrite(h *queue.Handler) ImageWriter[P] { return m.writer(h, port.Overwrite) }

func (m *Image[P]) writer(h *queue.Handler, mode port.Mode) ImageWriter[P] {
	return ImageWriter[P](port.NewHandle[port.WritesImage, P]((*port.Handler)(h).Declare(m.inner(), mode)))
}

// An ImageReader is a [Reader] for an image.
type ImageReader[P Pixel] port.Handle[port.ReadsImage, P]

// Pixels is like [Reader.Slice].
func (r ImageReader[P]) Pixels() Pixels[P] {
	return pixels[P](port.Handle[port.ReadsImage, P](r).Ref())
}

// An ImageWriter is a [Writer] for an image.
type ImageWriter[P Pixel] port.Handle[port.WritesImage, P]

// Pixels is like [Writer.Slice].
func (w ImageWriter[P]) Pixels() Pixels[P] {
	return pixels[P](port.Handle[port.WritesImage, P](w).Ref())
}

// Pixels is an image as a kernel or host task sees it in Go. Pixel (x, y) is
// Data[x+y*Pitch].
type Pixels[P Pixel] struct {
	Data                 []P
	Width, Height, Pitch int
}

// Row returns the pixels of row y.
func (p Pixels[P]) Row(y int) []P { return p.Data[y*p.Pitch:][:p.Width:p.Width] }

func pixels[P Pixel](r port.Ref) Pixels[P] {
	a := r.Access()
	if a == nil {
		return Pixels[P]{}
	}
	box := a.Buffer.Box
	return Pixels[P]{Data: raw.Slice[P](a.Data), Width: count[P](box.Size[0]), Height: box.Size[1], Pitch: count[P](box.RowPitch)}
}
