package buffer_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver/strict"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
)

const program = `
kernel void mirror(read_only image2d_t src, write_only image2d_t dst) {
  int x = get_global_id(0), y = get_global_id(1);
  write_imagef(dst, (int2)(get_image_width(dst) - 1 - x, y), read_imagef(src, (int2)(x, y)));
}

kernel void negate(global int *window, long pitch) {
  window[get_global_id(0) + get_global_id(1) * pitch] *= -1;
}`

type mirrorArgs[P buffer.Pixel] struct {
	Src buffer.ImageReader[P]
	Dst buffer.ImageWriter[P]
}

// mirror returns a kernel that flips the first rows of an image from left to right.
func mirror[P buffer.Pixel](dst, src *buffer.Image[P], rows int) queue.Group {
	def := kernel.Define(kernel.Spec[mirrorArgs[P]]{Name: "mirror", OpenCL: program, Host: func(a *mirrorArgs[P], c queue.Chunk) {
		from, to := a.Src.Pixels().Row(c.Y), a.Dst.Pixels().Row(c.Y)
		for x := c.Lo; x < c.Hi; x++ {
			to[len(to)-1-x] = from[x]
		}
	}})
	return func(h *queue.Handler) {
		width, height := dst.Size()
		write := dst.Write
		if rows == height {
			write = dst.Overwrite
		}
		def.Launch(h, queue.Range2(width, rows).InGroups(1, 1), mirrorArgs[P]{src.Read(h), write(h)})
	}
}

func needsImages(r *st.Rig) {
	if !r.OnHost() && !r.Queue.Device().Info().Images {
		r.Skip("the device has no images")
	}
}

func mirrors[P buffer.Pixel](r *st.Rig, pixel func(int) P) {
	r.Helper()
	const width, height = 5, 3
	for _, layout := range []struct{ origin, pitch, rows int }{{0, 5, 3}, {0, 128, 3}, {512, 128, 2}, {3, 7, 2}, {3, 7, 3}} {
		source, want := make([]P, 1024), make([]P, 1024)
		for i := range source {
			source[i], want[i] = pixel(i), pixel(i+100)
		}
		from, to := buffer.Clone(r.Graph, source), buffer.Clone(r.Graph, want)
		over := func(b *buffer.Buffer[P]) *buffer.Image[P] {
			return buffer.ImageOver(b.Slice(layout.origin, b.Len()), width, height, layout.pitch)
		}
		r.Do(mirror(over(to), over(from), layout.rows))
		for y := range layout.rows {
			at := layout.origin + y*layout.pitch
			copy(want[at:], source[at:at+width])
			slices.Reverse(want[at : at+width])
		}
		got, err := to.Load(r.Ctx)
		r.OK(err)
		st.Same(r, fmt.Sprintf("%T at %+v", got, layout), got, want)
	}
}

func TestKernelsUseImagesOfEveryFormatAndLayout(t *testing.T) {
	strictAnd(t, func(r *st.Rig) {
		needsImages(r)
		mirrors(r, func(i int) uint8 { return uint8(i) })
		mirrors(r, func(i int) [4]uint8 { return [4]uint8{uint8(i), uint8(i / 4), 0, 255} })
		mirrors(r, func(i int) float32 { return float32(i) / 3 })
		mirrors(r, func(i int) [4]float32 { return [4]float32{float32(i), -1, 0.5, 1e9} })
	}, map[string]strict.Option{"always staged": strict.NoImageOverBuffer()})
}

func TestImageLiesOverItsBufferWhereItCan(t *testing.T) {
	for _, c := range []struct {
		option        strict.Option
		width, copies int
	}{{strict.Align(128), 8, 0}, {strict.Align(128), 7, 2}, {strict.NoImageOverBuffer(), 8, 2}} {
		d, control := st.Strict(t, c.option)
		r := st.NewRig(t, d)
		r.Do(mirror(buffer.NewImage[float32](r.Graph, c.width, 2), buffer.NewImage[float32](r.Graph, c.width, 2), 2))
		st.Equal(t, "images", control.Counts().Made.Images, 2)
		st.Equal(t, "copies", control.Counts().Copies, c.copies)
	}
}

func TestWindowGoesRoundThroughAnImageWithPaddedRows(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		needsImages(r)
		grid, padded := make([]float32, 8*32), slices.Repeat([]float32{-1}, 3*24)
		for i := range grid {
			grid[i] = float32(100*(i/32) + i%32)
		}
		want := slices.Clone(grid)
		x, rows := buffer.From(r.Graph, grid), buffer.From(r.Graph, padded)
		window := x.Window(buffer.Box{X: 4, Y: 2, Width: 20, Height: 3, RowPitch: 32})
		image, flipped := buffer.ImageOver(rows, 20, 3, 24), buffer.NewImage[float32](r.Graph, 20, 3)
		r.Do(buffer.Copy(image, window), buffer.Fill(window, 0), mirror(flipped, image, 3), buffer.Fill(image, 0),
			mirror(image, flipped, 3), buffer.Copy(window, image))
		r.OK(errors.Join(x.Close(), rows.Close()))
		st.Same(r, "grid", grid, want)
		for y := range 3 {
			st.Same(r, "row", padded[y*24:][:24], slices.Concat(want[(y+2)*32+4:][:20], []float32{-1, -1, -1, -1}))
		}
	})
}

type negateArgs struct {
	Window buffer.Writer[int32]
	Pitch  int
}

var negate = kernel.Define(kernel.Spec[negateArgs]{Name: "negate", OpenCL: program, Host: func(a *negateArgs, c queue.Chunk) {
	for x := c.Lo; x < c.Hi; x++ {
		a.Window.Slice()[x+c.Y*a.Pitch] *= -1
	}
}})

func TestKernelSeesAWindowFromItsCornerAndLeavesItsGaps(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		st.HandWritten(r, r.Queue.Device())
		for _, left := range []int{0, 1} { // aligned, and not
			want := st.Count(12)
			x := r.Ints(want...)
			box := buffer.Box{X: left, Width: 2, Height: 3, Depth: 1, RowPitch: 4}
			gap, err := x.Slice(3, 4).HostReadWrite(r.Ctx)
			r.OK(err)
			r.Do(func(h *queue.Handler) {
				negate.Launch(h, queue.Range2(2, 3).InGroups(1, 1), negateArgs{x.Window(box).ReadWrite(h), 4})
			})
			gap.Slice()[0], want[3] = 99, 99
			gap.Release()
			for _, i := range indices(box) {
				want[i] *= -1
			}
			r.Want(x, want...)
		}
	})
}

func TestImageOwnsOnlyABufferOfItsOwn(t *testing.T) {
	r := st.NewRig(t, device.Host())
	own := buffer.NewImage[uint8](r.Graph, 3, 2)
	over := buffer.ImageOver(own.Buffer(), 2, 2, 3)
	r.OK(over.Close())
	r.Refuses(buffer.Fill(over, 1), graph.ErrClosed)
	r.Do(buffer.Fill(own, 1))
	r.OK(own.Close())
	st.Equal(t, "buffers", r.Graph.Stats().Buffers, 0)
	for _, bad := range []*buffer.Image[uint8]{
		buffer.NewImage[uint8](r.Graph, -1, 1), buffer.NewImage[uint8](r.Graph, math.MaxInt, 2),
		buffer.ImageOver(buffer.New[uint8](r.Graph, 6), 3, 2, 2), buffer.ImageOver(buffer.New[uint8](r.Graph, 6), 3, 2, 4),
	} {
		r.Is(bad.Err(), graph.ErrInvalid)
		r.OK(bad.Close())
	}
}

// orders returns every order of the numbers from 0 up to n.
func orders(n int) (all [][]int) {
	if n == 0 {
		return [][]int{nil}
	}
	for _, rest := range orders(n - 1) {
		for at := range n {
			all = append(all, slices.Insert(slices.Clone(rest), at, n-1))
		}
	}
	return all
}

func TestBufferViewsAndImageCloseInAnyOrderWhileInUse(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		needsImages(r)
		unrelated := r.Gate()
		for _, order := range orders(4) {
			x, packed, result := buffer.New[float32](r.Graph, 512), buffer.New[float32](r.Graph, 8), buffer.NewImage[float32](r.Graph, 4, 2)
			first, second, image := x.Slice(0, 256), x.Slice(256, 512), buffer.ImageOver(x, 4, 2, 256)
			gate := r.Gate()
			r.Submit(gate.Before(buffer.Fill(x, 1)), buffer.Fill(second, 2),
				mirror(buffer.ImageOver(first, 4, 1, 128), buffer.ImageOver(second, 4, 1, 128), 1),
				buffer.Fill(second.Slice(0, 1), 3), mirror(result, image, 2), buffer.Copy(packed, result))
			for _, i := range order {
				r.Together(1, func(int) error { return []io.Closer{x, first, second, image}[i].Close() })
			}
			gate.Open()
			got, err := packed.Load(r.Ctx)
			r.OK(errors.Join(err, packed.Close(), result.Close()))
			st.Same(r, "result", got, []float32{2, 2, 2, 2, 2, 2, 2, 3})
		}
		r.Eventually("all are freed", func() bool { return r.Graph.Stats().Buffers == 0 })
		st.Equal(r, "the unrelated command", unrelated.Event.Status(), event.Running)
	})
}

func TestEmptyImagesAreLegal(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		for _, size := range [][2]int{{0, 0}, {0, 5}, {5, 0}} {
			a, b := buffer.NewImage[uint8](r.Graph, size[0], size[1]), buffer.NewImage[uint8](r.Graph, size[0], size[1])
			r.Do(buffer.Fill(a, 1), buffer.Copy(b, a), func(h *queue.Handler) {
				in := b.Read(h)
				h.HostTask(func(context.Context) error {
					for y := range in.Pixels().Height {
						if row := in.Pixels().Row(y); len(row) > 0 {
							return fmt.Errorf("row %d is %v", y, row)
						}
					}
					return nil
				})
			})
			r.OK(errors.Join(a.Close(), b.Close()))
		}
	})
}
