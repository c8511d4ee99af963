package kerneltest

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

const lookUpLine = 25

//sluice:kernel
func lookUp(at kernel.Index2, width int, from, by kernel.In[int32], to kernel.Overwrite[int32]) {
	i := at.Y*width + at.X
	window := from[:by[i]&127]
	to[i] = from[by[i]] << (by[i] - 1) / (by[i] - 2) * window[0]
}

//sluice:kernel group=16
func overrun(g kernel.Group, x kernel.InOut[int32]) {
	for i := range g.Items() {
		x[g.ID*g.Size+i]++
	}
}

func testFaultsAreDescribed(r rig) {
	const width, height = 50, 4
	for bad, want := range map[int32]string{
		-128: "index out of range [-128] with length 40",
		41:   "index out of range: slice bound 41 is not from 0 to 40",
		0:    "negative shift amount -1",
		2:    "integer divide by zero",
	} {
		by, line := sequence(width*height, func(int) int32 { return 5 }), lookUpLine
		if by[2*width+37] = bad; bad == 41 {
			line--
		}
		to := buffer.New[int32](r.g, len(by))
		err := r.try(LookUp(width, height, width, buffer.New[int32](r.g, 40), buffer.Clone(r.g, by), to))
		if want = fmt.Sprintf("failure_test.go:%d: item (37, 2): %s", line, want); !strings.HasSuffix(fmt.Sprint(err), want) {
			r.Errorf("got %v, want %s", err, want)
		}
	}
	err := r.try(Overrun(3, buffer.New[int32](r.g, 47)))
	if want := "item 15 of work-group 2: index out of range [47] with length 47"; !strings.HasSuffix(fmt.Sprint(err), want) {
		r.Errorf("got %v, want %s", err, want)
	}
}

//sluice:kernel
func pairs(i kernel.Index, out kernel.Overwrite[int32], count *reduction.Var[int, reduction.Plus]) {
	for j := range 2 {
		out[2*i+j] = 1
	}
	count.Combine(1)
}

//sluice:kernel
func paint(at kernel.Index2, m kernel.ImageOverwrite[[4]uint8]) {
	m.Set(at.X, at.Y, [4]uint8{1, 2, 3, 4})
}

type spaced struct{ x, y, _ float32 }

//sluice:kernel
func place(i kernel.Index, out kernel.Overwrite[spaced]) {
	out[i].x = 1
	out[i].y = 2
}

//sluice:kernel
func bump(i kernel.Index, out kernel.Overwrite[int32]) { out[i]++ }

func TestDebuggingFindsAMisusedOverwrite(t *testing.T) {
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		for _, debug := range []bool{true, false} {
			var options []graph.Option
			if debug {
				options = append(options, graph.Debug())
			} else if os.Getenv("SLUICE_DEBUG") != "" {
				continue
			}
			g := sluicetest.Graph(t, options...)
			q, out, count, m := sluicetest.Queue(t, g, d), buffer.New[int32](g, 4), buffer.New[int](g, 1), buffer.NewImage[[4]uint8](g, 3, 2)
			wide, in := buffer.New[uint16](g, 4), buffer.New[int](g, 4)
			for _, short := range []queue.Group{Pairs(1, out, count), Paint(3, 1, m), uncheckedGather(2, buffer.New[uint16](g, 1), in, wide)} {
				if err := q.Submit(short); debug != errors.Is(err, graph.ErrInvalid) || debug && !strings.Contains(err.Error(), "must overwrite all") {
					t.Errorf("with debugging %v, got %v", debug, err)
				}
			}
			if err := q.Submit(Bump(4, out)); debug != errors.Is(err, graph.ErrInvalid) || debug && !strings.Contains(err.Error(), "reads out before") {
				t.Errorf("with debugging %v, got %v", debug, err)
			}
			sluicetest.Submit(t, q, Pairs(2, out, count), Paint(3, 2, m), Place(2, buffer.New[spaced](g, 2)))
		}
	})
}

//sluice:kernel
func enormous(i kernel.Index, out kernel.Overwrite[int64]) {
	var t [1 << 19]int64
	t[i] = 3
	out[i] = t[i] + t[len(t)-1-i]
}

//sluice:kernel group=4
func hoarding(g kernel.Group, out kernel.Overwrite[int64]) {
	var t [1 << 21]int64
	for i := range g.Items() {
		t[i+1] = 3
	}
	out[g.ID] = t[g.ID+1]
}

func TestArraysThatADeviceCannotHoldAreRefused(t *testing.T) {
	run := func(t *testing.T, d device.Device, want error) {
		r := newRig(t, d)
		out := buffer.New[int64](r.g, 3)
		for _, group := range []queue.Group{Enormous(3, out), Hoarding(3, out)} {
			if err := r.q.Submit(group); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			} else if err == nil {
				expect(r, out, 3, 3, 3)
			}
		}
	}
	run(t, device.Host(), nil)
	sluicetest.EachOpenCL(t, func(t *testing.T, d device.Device) { run(t, d, device.ErrUnsupported) })
}
