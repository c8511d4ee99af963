package drivertest

import (
	"fmt"
	"math"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/raw"
)

var formats = []driver.Format{driver.Gray8, driver.RGBA8, driver.GrayFloat, driver.RGBAFloat}

func (r *rig) needImages() {
	if r.info.MaxImage[0] == 0 {
		r.Skip("the device has no images")
	}
}

func boxOf(s driver.Image) [3]int { return [3]int{s.Width * s.Format.Size(), s.Height, 1} }

func imagesCopy(r *rig) {
	r.needImages()
	for _, format := range formats {
		r.sub(fmt.Sprint("format ", format), func(r *rig) {
			row := 7 * format.Size()
			shape := driver.Image{Format: format, Width: 7, Height: 5, RowPitch: row + 16}
			checkImageCopy(r, shape, at(32, row, 0), at(0, row, 0))
			checkImageCopy(r, shape, at(3, row, 0), at(16, row+5, 0))
			checkImageCopy(r, shape, at(0, row+32, 0), at(1, row, 0))
		})
	}
}

func largeImageCopies(r *rig) {
	r.needImages()
	const row = 600 * 16
	shape := driver.Image{Format: driver.RGBAFloat, Width: 600, Height: 500, RowPitch: row}
	checkImageCopy(r, shape, at(16, row+48, 0), at(0, row+16, 0))
}

// checkImageCopy copies from src to dst by way of an image.
func checkImageCopy(r *rig, shape driver.Image, dst, src driver.Place) {
	size := 64 + shape.Height*max(dst.RowPitch, src.RowPitch)
	to, from := noise(1, size), noise(2, size)
	image := driver.Place{Memory: r.memory(r.context.Image(shape, nil))}
	dst.Memory, src.Memory = r.upload(to), r.upload(from)
	r.ok(r.lane.Copy(image, src, boxOf(shape)))
	r.ok(r.lane.Copy(dst, image, boxOf(shape)))
	copyModel(to, dst, from, src, boxOf(shape))
	r.expect(dst.Memory, to)
}

// pixels returns an image's bytes, and the first channel of each pixel as a kernel sees it.
func pixels(shape driver.Image) (b []byte, first []float32) {
	b = raw.Alloc(shape.RowPitch * shape.Height)
	for y := range shape.Height {
		for x := range shape.Width {
			level := 1 + y*shape.Width + x
			first = append(first, float32(level)/255)
			if pixel := b[y*shape.RowPitch+x*shape.Format.Size():]; shape.Format >= driver.GrayFloat {
				raw.Slice[float32](pixel)[0] = float32(level) / 255
			} else {
				pixel[0] = byte(level)
			}
		}
	}
	return b, first
}

func (r *rig) expectPixels(image driver.Memory, shape driver.Image, want []float32) {
	got := make([]float32, len(want))
	out := r.upload(raw.Bytes(got))
	r.launch(firstChannel(r.kernel("first_channel"), image, shape, out))
	r.ok(r.lane.Read(out, raw.Bytes(got), whole(raw.Bytes(got))))
	for i := range want {
		if !(math.Abs(float64(got[i]-want[i])) < 1e-6) {
			r.Fatalf("pixel %d of format %d is %v, want %v", i, shape.Format, got[i], want[i])
		}
	}
}

func kernelsSeeImages(r *rig) {
	r.needImages()
	for _, format := range formats {
		shape := driver.Image{Format: format, Width: group, Height: 3, RowPitch: (group + 4) * format.Size()}
		b, want := pixels(shape)
		image := r.memory(r.context.Image(shape, nil))
		r.ok(r.lane.Copy(driver.Place{Memory: image}, in(r.upload(b), at(0, shape.RowPitch, 0)), boxOf(shape)))
		r.expectPixels(image, shape, want)
	}
}

func imageOverBuffer(r *rig) {
	align := r.info.ImagePitchAlign
	if align == 0 {
		r.Skip("the device has no images over buffers")
	}
	for _, format := range formats {
		shape := driver.Image{Format: format, Width: group, Height: 3, RowPitch: (group/align + 1) * align * format.Size()}
		b, want := pixels(shape)
		buffer := r.upload(make([]byte, len(b)))
		image := r.memory(r.context.Image(shape, buffer))
		r.ok(r.lane.Write(buffer, b, whole(b)))
		r.expectPixels(image, shape, want)

		fresh := noise(1, len(b))
		src := in(r.upload(fresh), at(0, shape.RowPitch, 0))
		r.ok(r.lane.Copy(driver.Place{Memory: image}, src, boxOf(shape)))
		copyModel(b, src, fresh, src, boxOf(shape))
		r.expect(buffer, b)
	}
}
