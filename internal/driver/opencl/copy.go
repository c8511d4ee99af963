package opencl

import (
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/ffi"
)

// scratchSize bounds the memory that a lane keeps for copies in two steps.
const scratchSize = 4 << 20

func (l *lane) Copy(dst, src driver.Place, size [3]int) error {
	dst, src = inParent(dst), inParent(src)
	if image := dst.Memory.(*memory); image.isImage() {
		return l.settle(l.copyToImage(image, src))
	}
	if image := src.Memory.(*memory); image.isImage() {
		return l.settle(l.copyFromImage(dst, image))
	}
	return l.settle(l.copyBox(dst, src, size))
}

// inParent names a place in a sub-buffer by its allocation. That shows when two
// places share one, and PoCL 3 crashes on a rectangle in a sub-buffer.
func inParent(p driver.Place) driver.Place {
	if m := p.Memory.(*memory); m.parent != nil {
		p.Memory, p.Offset = m.parent, p.Offset+m.offset
	}
	return p
}

func (l *lane) copyBytes(dst uintptr, dstOffset int, src uintptr, srcOffset, size int) error {
	return clEnqueueCopyBuffer.call(l.queue, src, dst, uintptr(srcOffset), uintptr(dstOffset), uintptr(size), 0, 0, 0)
}

// copyBox copies between buffers in as few commands as the driver accepts: the
// whole box, or else each slice, or else each row.
func (l *lane) copyBox(dst, src driver.Place, size [3]int) error {
	dst, src = trimmed(dst, size), trimmed(src, size)
	if dense(dst, size) && dense(src, size) {
		return l.copyBytes(dst.Memory.Native(), dst.Offset, src.Memory.Native(), src.Offset, size[0]*size[1]*size[2])
	}
	// Within one buffer OpenCL wants the same pitches on both sides.
	clash := dst.Memory == src.Memory && (dst.RowPitch != src.RowPitch || dst.SlicePitch != src.SlicePitch)
	if !clash && regular(dst, size) && regular(src, size) {
		// Drivers judge overlap and bounds more coarsely than byte by byte.
		err := l.copyRect(dst, src, size)
		if code := statusOf(err); code != memCopyOverlap && code != invalidValue {
			return err
		}
	}
	switch {
	case size[2] > 1:
		return l.copyEach(dst, src, size[2], dst.SlicePitch, src.SlicePitch, [3]int{size[0], size[1], 1})
	case dst.Memory == src.Memory && size[1] > 2 && size[0] <= scratchSize/2:
		return l.inBands(size[0], size[1], func(band driver.Place, y, rows int) error {
			if err := l.copyBox(band, below(src, y), [3]int{size[0], rows, 1}); err != nil {
				return err
			}
			return l.copyBox(below(dst, y), band, [3]int{size[0], rows, 1})
		})
	}
	return l.copyEach(dst, src, size[1], dst.RowPitch, src.RowPitch, [3]int{size[0], 1, 1})
}

// copyEach copies n boxes that lie a step apart.
func (l *lane) copyEach(dst, src driver.Place, n, dstStep, srcStep int, size [3]int) error {
	for range n {
		if err := l.copyBox(dst, src, size); err != nil {
			return err
		}
		dst.Offset += dstStep
		src.Offset += srcStep
	}
	return nil
}

func (l *lane) copyRect(dst, src driver.Place, size [3]int) error {
	l.origins, l.region = [2][3]int{origin(src), origin(dst)}, size
	return clEnqueueCopyBufferRect.call(l.queue, src.Memory.Native(), dst.Memory.Native(),
		ffi.Addr(&l.origins[0]), ffi.Addr(&l.origins[1]), ffi.Addr(&l.region),
		uintptr(src.RowPitch), uintptr(src.SlicePitch), uintptr(dst.RowPitch), uintptr(dst.SlicePitch), 0, 0, 0)
}

// trimmed replaces the pitches that a box never steps by with the least that are valid.
func trimmed(p driver.Place, size [3]int) driver.Place {
	if size[1] == 1 {
		p.RowPitch = size[0]
		if size[2] > 1 {
			p.RowPitch = p.SlicePitch
		}
	}
	if size[2] == 1 {
		p.SlicePitch = p.RowPitch * size[1]
	}
	return p
}

// dense reports whether the box has no gaps.
func dense(p driver.Place, size [3]int) bool {
	return p.RowPitch == size[0] && p.SlicePitch == size[0]*size[1]
}

// regular reports whether clEnqueueCopyBufferRect takes these pitches.
func regular(p driver.Place, size [3]int) bool {
	return p.RowPitch >= size[0] && p.SlicePitch >= p.RowPitch*size[1] && p.SlicePitch%p.RowPitch == 0
}

// origin returns the byte, row and slice at which a regular box starts.
func origin(p driver.Place) [3]int {
	return [3]int{p.Offset % p.RowPitch, p.Offset % p.SlicePitch / p.RowPitch, p.Offset / p.SlicePitch}
}

// below returns the place that is some rows further on.
func below(p driver.Place, rows int) driver.Place {
	p.Offset += rows * p.RowPitch
	return p
}

func (l *lane) needScratch() (err error) {
	if l.scratch == nil {
		l.scratch, err = l.context.buffer(memReadWrite, scratchSize)
	}
	return err
}

// inBands calls step for as many rows at a time as the scratch buffer holds.
func (l *lane) inBands(width, height int, step func(band driver.Place, y, rows int) error) (err error) {
	if err := l.needScratch(); err != nil {
		return err
	}
	rows := max(1, scratchSize/width)
	for y := 0; y < height && err == nil; y += rows {
		err = step(driver.Place{Memory: l.scratch, RowPitch: width}, y, min(rows, height-y))
	}
	return err
}

// packed reports whether OpenCL can copy between an image and p directly.
func (l *lane) packed(p driver.Place, shape driver.Image) bool {
	pixel := shape.Format.Size()
	if l.context.device.info.Platform == rusticl && p.Offset != 0 { // it takes the offset to count pixels
		return false
	}
	return p.Offset%pixel == 0 && (shape.Height == 1 || p.RowPitch == shape.Width*pixel)
}

func (l *lane) copyToImage(image *memory, src driver.Place) error {
	write := func(from driver.Place, y, rows int) error {
		l.origins[0], l.region = [3]int{0, y, 0}, [3]int{image.shape.Width, rows, 1}
		return clEnqueueCopyBufferToImage.call(l.queue, from.Memory.Native(), image.id,
			uintptr(from.Offset), ffi.Addr(&l.origins[0]), ffi.Addr(&l.region), 0, 0, 0)
	}
	if l.packed(src, image.shape) {
		return write(src, 0, image.shape.Height)
	}
	width := image.shape.Width * image.shape.Format.Size()
	return l.inBands(width, image.shape.Height, func(band driver.Place, y, rows int) error {
		if err := l.copyBox(band, below(src, y), [3]int{width, rows, 1}); err != nil {
			return err
		}
		return write(band, y, rows)
	})
}

func (l *lane) copyFromImage(dst driver.Place, image *memory) error {
	read := func(to driver.Place, y, rows int) error {
		l.origins[0], l.region = [3]int{0, y, 0}, [3]int{image.shape.Width, rows, 1}
		return clEnqueueCopyImageToBuffer.call(l.queue, image.id, to.Memory.Native(),
			ffi.Addr(&l.origins[0]), ffi.Addr(&l.region), uintptr(to.Offset), 0, 0, 0)
	}
	if l.packed(dst, image.shape) {
		return read(dst, 0, image.shape.Height)
	}
	width := image.shape.Width * image.shape.Format.Size()
	return l.inBands(width, image.shape.Height, func(band driver.Place, y, rows int) error {
		if err := read(band, y, rows); err != nil {
			return err
		}
		return l.copyBox(below(dst, y), band, [3]int{width, rows, 1})
	})
}
