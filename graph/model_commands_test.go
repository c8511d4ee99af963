package graph_test

import (
	"context"
	"fmt"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/queue"
)

// modelLen and modelPitch are large enough for some views and images to be aligned.
const modelLen, modelPitch = 256, 32

// A modelBuffer is a buffer beside what a sequential run leaves in it.
type modelBuffer struct {
	real   *buffer.Buffer[float32]
	caller []float32 // nil unless it was made by From
	want   [modelLen]float32
	marks  [modelLen]spoilage
}

// spoilage is what failures have done to an element.
type spoilage int

const (
	sound     spoilage = iota
	untouched          // sound again once the failure has been reported
	uncertain          // its writer was skipped, but may already have been with a driver
	spoiled
)

// A part is some elements of a buffer.
type part struct {
	*modelBuffer
	at []int
}

func (p part) values() []float32 {
	values := make([]float32, len(p.at))
	for i, at := range p.at {
		values[i] = p.want[at]
	}
	return values
}

func (p part) set(values []float32) {
	for i, at := range p.at {
		p.want[at], p.marks[at] = values[i%len(values)], sound
	}
}

func (p part) worst() (worst spoilage) {
	for _, at := range p.at {
		worst = max(worst, p.marks[at])
	}
	return worst
}

// A modelCommand is a command group beside its sequential meaning.
type modelCommand struct {
	group  queue.Group
	reads  []part
	writes part
	result func() []float32 // for writes
	line   func() string    // that it prints
	fails  bool             // once it has run
}

func (m *model) number(lo, hi int, label string) int { return rapid.IntRange(lo, hi).Draw(m.t, label) }

func (m *model) chance(oneIn int, label string) bool { return m.number(1, oneIn, label) == oneIn }

// view draws a whole buffer or a nested view, within bounds.
func (m *model) view(b *modelBuffer, from, to int) (*buffer.Buffer[float32], part) {
	lo, hi, view := from, to, b.real
	if to-from < modelLen || m.chance(2, "view") {
		step := rapid.SampledFrom([]int{1, modelPitch}).Draw(m.t, "step")
		lo = from + step*m.number(0, (to-from-1)/step, "lo")
		hi = m.number(lo+1, to, "hi")
		view = b.real.Slice(lo/2, modelLen).Slice(lo-lo/2, hi-lo/2)
	}
	p := part{modelBuffer: b}
	for at := lo; at < hi; at++ {
		p.at = append(p.at, at)
	}
	return view, p
}

// box draws a place for a rectangle, within bounds that are whole rows.
func (m *model) box(b *modelBuffer, from, to, width, height int) (buffer.Box, part) {
	box := buffer.Box{Width: width, Height: height, RowPitch: modelPitch}
	box.X, box.Y = m.number(0, modelPitch-width, "x"), m.number(from/modelPitch, to/modelPitch-height, "y")
	p := part{modelBuffer: b}
	for i := range width * height {
		p.at = append(p.at, box.X+i%width+(box.Y+i/width)*modelPitch)
	}
	return box, p
}

// command draws a command for a device.
func (m *model) command(d device.Device) modelCommand {
	to, from := m.openBuffer(), m.openBuffer()
	dstLo, dstHi, srcLo, srcHi := 0, modelLen, 0, modelLen
	if to == from {
		if dstLo, srcHi = modelLen/2, modelLen/2; m.chance(2, "halves") {
			dstLo, dstHi, srcLo, srcHi = srcLo, srcHi, dstLo, dstHi
		}
	}
	k := int32(m.number(1, 1000, "k"))
	blended := func(dst, src part, keep bool) func() []float32 {
		return func() []float32 {
			values := dst.values()
			blendSlices(values, src.values(), k, keep)
			return values
		}
	}

	kind := rapid.SampledFrom([]string{"kernel", "kernel", "task", "copy", "fill", "window", "image", "print", "barrier"}).Draw(m.t, "kind")
	if kind == "window" || kind == "image" {
		width, height := m.number(1, modelPitch, "width"), m.number(1, modelLen/2/modelPitch, "height")
		dstBox, dst := m.box(to, dstLo, dstHi, width, height)
		srcBox, src := m.box(from, srcLo, srcHi, width, height)
		c := modelCommand{reads: []part{src}, writes: dst, result: src.values}
		c.group = buffer.Copy(to.real.Window(dstBox), from.real.Window(srcBox))
		if kind == "image" && d.Info().Images {
			image := func(p part) *buffer.Image[float32] {
				return buffer.ImageOver(p.real.Slice(p.at[0], modelLen), width, height, modelPitch)
			}
			c.group, c.result = shadeGroup(image(dst), image(src), k), blended(dst, src, false)
		}
		return c
	}

	dstView, dst := m.view(to, dstLo, dstHi)
	srcView, src := m.view(from, srcLo, srcHi)
	m.views = append(m.views, dstView.Slice(0, 1))
	switch kind {
	case "copy":
		n := min(len(dst.at), len(src.at))
		dst.at, src.at = dst.at[:n], src.at[:n]
		return modelCommand{group: buffer.Copy(dstView, srcView.Slice(0, n)), reads: []part{src}, writes: dst, result: src.values}
	case "fill":
		return modelCommand{group: buffer.Fill(dstView, float32(k)), writes: dst, result: func() []float32 { return []float32{float32(k)} }}
	case "print":
		line := func() string { return fmt.Sprintln(k, src.values()[0]) }
		return modelCommand{group: tellGroup(m.stream, srcView, k), reads: []part{src}, line: line}
	case "barrier":
		return modelCommand{group: queue.Barrier()}
	}

	keep := m.chance(2, "keep")
	c := modelCommand{reads: []part{src}, writes: dst, result: blended(dst, src, keep)}
	if keep {
		c.reads = append(c.reads, dst)
	}
	runsGo := d == device.Host() || d.String() == "strict"
	c.fails = (runsGo || kind == "task") && m.failing && m.chance(8, "fail")
	if c.group = blendGroup(dstView, srcView, k, keep, c.fails); kind == "task" {
		c.group = blendTask(dstView, srcView, k, keep, c.fails)
	}
	return c
}

func blendTask(dst, src *buffer.Buffer[float32], k int32, keep, fail bool) queue.Group {
	return func(h *queue.Handler) {
		access := dst.Overwrite
		if keep {
			access = dst.Write
		}
		w, r := access(h), src.Read(h)
		h.HostTask(func(context.Context) error {
			if blendSlices(w.Slice(), r.Slice(), k, keep); fail {
				return errPlanted
			}
			return nil
		})
	}
}

// apply runs a command in the model, and reports whether it fails.
func (m *model) apply(c modelCommand, d device.Device, skipped bool) bool {
	for _, p := range c.reads {
		skipped = skipped || p.worst() != sound
	}
	mark := spoiled
	switch {
	case !skipped && !c.fails:
		if c.result != nil {
			c.writes.set(c.result())
		}
		if c.line != nil {
			m.lines = append(m.lines, c.line())
		}
		return false
	case skipped && d != device.Host():
		mark = uncertain
		if c.line != nil {
			m.extraLines++
		}
	case skipped:
		mark = untouched
	}
	for _, at := range c.writes.at {
		c.writes.marks[at] = max(c.writes.marks[at], mark)
	}
	m.unreported = true
	return true
}
