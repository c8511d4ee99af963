package main

import (
	"context"
	"image"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/examples/internal/imagefile"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/reduction"
)

// A picture is a file on its way through the stages.
type picture struct {
	file
	grey   *image.Gray
	device device.Device // that found its edges
}

// decode reads a file as its brightness would be on white paper.
func decode(ctx context.Context, f file) (picture, error) {
	m, err := imagefile.Read(ctx, f.in)
	if err != nil {
		return picture{}, err
	}
	grey := image.NewGray(m.Rect)
	for i := range grey.Pix {
		c := m.Pix[4*i:][:4]
		luma := (299*uint32(c[0]) + 587*uint32(c[1]) + 114*uint32(c[2]) + 500) / 1000
		grey.Pix[i] = uint8(255 - (255-luma)*uint32(c[3])/255)
	}
	return picture{file: f, grey: grey}, nil
}

// findEdges replaces a picture by its edges.
func findEdges(_ context.Context, job *pipeline.Job, p picture) (picture, error) {
	w, h := p.grey.Rect.Dx(), p.grey.Rect.Dy()
	in, out := pipeline.Input(job, p.grey.Pix), pipeline.Output(job, p.grey.Pix)
	rows, blurred := pipeline.Scratch[uint16](job, w*h), pipeline.Scratch[uint16](job, w*h)
	strength, strongest := pipeline.Scratch[float32](job, w*h), pipeline.Scratch[float32](job, 1)
	p.device = job.Queue().Device()
	return p, job.Submit(
		BlurRows(w, h, w, h, in, rows),
		BlurColumns(w, h, w, h, rows, blurred),
		Sobel(w, h, w, h, blurred, strength),
		reduction.Max(strength, strongest),
		Normalise(w*h, strength, strongest, out),
	)
}

// encode writes a picture, and tells which device worked on it.
func encode(ctx context.Context, p picture) (device.Device, error) {
	return p.device, imagefile.Write(ctx, p.out, p.grey)
}
