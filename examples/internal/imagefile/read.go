// Package imagefile reads and writes the examples' pictures.
package imagefile

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"image/jpeg"
	_ "image/png" // registers the format
	"io"
	"io/fs"
	"os"
)

// MaxPixels is the size of the largest picture that [Read] accepts: about
// 11,500 by 11,500.
const MaxPixels = 1 << 27

// ErrTooLarge means that a file declares more than [MaxPixels].
var ErrTooLarge = errors.New("too large")

// Read decodes a PNG or JPEG file of any colour model, whatever its name, and
// turns a photograph upright as its Exif data asks. The result is not empty,
// starts at (0, 0) and has no gaps between its rows. Errors name the file.
func Read(ctx context.Context, path string) (*image.NRGBA, error) {
	m, err := read(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, bare(err))
	}
	return m, nil
}

func read(ctx context.Context, path string) (*image.NRGBA, error) {
	// Look before opening, because opening a named pipe would block.
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if err := regular(info); err != nil {
		return nil, err
	}
	if info.Size() == 0 {
		return nil, errors.New("the file is empty")
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // nothing was written
	return decode(func() *bufio.Reader {
		return bufio.NewReader(reader{ctx, io.NewSectionReader(f, 0, info.Size())})
	})
}

// decode reads a picture. Each call of open starts again at its first byte.
func decode(open func() *bufio.Reader) (*image.NRGBA, error) {
	c, format, err := image.DecodeConfig(open())
	switch {
	case err != nil:
		return nil, explain(err)
	case c.Width < 1 || c.Height < 1:
		return nil, errors.New("the picture has no pixels")
	case c.Width > MaxPixels/c.Height:
		return nil, fmt.Errorf("%w: %d by %d pixels, and the limit is %d in all", ErrTooLarge, c.Width, c.Height, MaxPixels)
	}
	m, _, err := image.Decode(open())
	if err != nil {
		return nil, explain(err)
	}
	if format == "jpeg" {
		return upright(toNRGBA(m), orientation(open())), nil
	}
	return toNRGBA(m), nil
}

func explain(err error) error {
	switch {
	case errors.Is(err, image.ErrFormat):
		return errors.New("not a PNG or JPEG file")
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return errors.New("the file is cut short")
	case errors.Is(err, jpeg.UnsupportedError("unknown marker")):
		return errors.New("the JPEG uses arithmetic or lossless coding, which cannot be read: save it as an ordinary JPEG or a PNG")
	}
	return err
}

func toNRGBA(m image.Image) *image.NRGBA {
	if m, ok := m.(*image.NRGBA); ok {
		return m
	}
	out := image.NewNRGBA(m.Bounds())
	var dst draw.Image = out
	if m, ok := m.(interface{ Opaque() bool }); ok && m.Opaque() {
		// Without transparency the two layouts agree, and drawing is far
		// quicker onto this one.
		dst = (*image.RGBA)(out)
	}
	draw.Draw(dst, out.Rect, m, out.Rect.Min, draw.Src)
	return out
}

func regular(info fs.FileInfo) error {
	switch {
	case info.IsDir():
		return errors.New("is a folder")
	case !info.Mode().IsRegular():
		return errors.New("not a regular file")
	}
	return nil
}

// bare drops the file names from an error of package os: they would repeat the
// caller's, or be that of a temporary file.
func bare(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return e.Err
	}
	return err
}

// A reader fails once its context has ended.
type reader struct {
	ctx context.Context
	io.Reader
}

func (r reader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}
