package strict_test

import (
	"errors"
	"testing"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/strict"
)

var gray = driver.Image{Format: driver.Gray8, Width: 4, Height: 4, RowPitch: 4}

func (r *rig) at(offset int) driver.Place { return driver.Place{Memory: r.memory, Offset: offset} }

func (r *rig) fill(l driver.Lane) { ok(l.Fill(r.memory, all, []byte{1})) }

// Each mistake is listed under the only violation that it may cause.
var mistakes = map[error]map[string]func(*rig){
	strict.ErrOverRelease: {
		"a context made once is released three times": func(r *rig) { c := must(r.Open()); release(c, c, c) },
	},
	strict.ErrInUse: {
		"memory is freed while a command uses it": func(r *rig) { must(r.a.Launch(r.idle(), false)); release(r.memory) },
		"memory is freed after a flush, with no wait": func(r *rig) {
			r.fill(r.a)
			flushedMark(r.a)
			release(r.memory)
		},
		"memory is freed after a wait for an earlier fence": func(r *rig) {
			f := flushedMark(r.a)
			r.fill(r.a)
			must(f.Wait())
			release(r.memory)
		},
		"a kernel is freed while it is to run": func(r *rig) { must(r.a.Launch(r.idle(), false)); release(r.kernel) },
		"a queue is freed with work in it":     func(r *rig) { r.fill(r.a); release(r.a) },
		"a fence is freed while another lane waits for it": func(r *rig) {
			f := flushedMark(r.a)
			ok(r.b.After(f))
			must(f.Wait())
			release(f)
		},
	},
	strict.ErrParentFirst: {
		"a queue is freed before its events":   func(r *rig) { must(flushedMark(r.a).Wait()); release(r.a) },
		"a buffer goes before its sub-buffers": func(r *rig) { must(r.context.Sub(r.memory, all)); release(r.memory) },
		"a buffer goes before its image":       func(r *rig) { must(r.context.Image(gray, r.memory)); release(r.memory) },
		"a program goes before its kernel":     func(r *rig) { release(r.program) },
		"the context does not go last":         func(r *rig) { release(r.context) },
	},
	strict.ErrUseAfterRelease: {
		"freed memory is launched on": func(r *rig) { release(r.memory); _, _ = r.a.Launch(r.idle(), false) },
		"a freed queue is flushed":    func(r *rig) { release(r.a); _ = r.a.Flush() },
	},
	strict.ErrUnflushed: {
		"an unflushed fence is waited for": func(r *rig) { must(must(r.a.Mark()).Wait()) },
		"a lane follows an unflushed fence": func(r *rig) {
			ok(r.b.After(must(r.a.Mark())))
			must(r.b.Finish())
		},
	},
	strict.ErrUnfenced: {
		"launches go on without a fence": func(r *rig) {
			for range driver.MaxUnfenced + 1 {
				must(r.a.Launch(r.idle(), false))
			}
		},
	},
	strict.ErrRace: {
		"a launch races with a fill": func(r *rig) { r.fill(r.a); must(r.b.Launch(r.idle(), false)) },
		"a write to a sub-buffer races with a launch on its parent": func(r *rig) {
			must(r.a.Launch(r.idle(), false))
			ok(r.b.Write(must(r.context.Sub(r.memory, all)), make([]byte, size), []driver.Span{all}))
		},
		"a lane follows too early a fence": func(r *rig) {
			ok(r.b.After(flushedMark(r.a)))
			r.fill(r.a)
			r.fill(r.b)
		},
	},
	strict.ErrInvalid: {
		"an empty allocation":      func(r *rig) { _, _ = r.context.Alloc(0) },
		"a misaligned sub-buffer":  func(r *rig) { _, _ = r.context.Sub(r.memory, driver.Span{Lo: 128, Hi: 512}) },
		"an empty fill":            func(r *rig) { _ = r.a.Fill(r.memory, driver.Span{}, []byte{1}) },
		"a fill out of bounds":     func(r *rig) { _ = r.a.Fill(r.memory, driver.Span{Hi: size + 1}, []byte{1}) },
		"an empty copy":            func(r *rig) { _ = r.a.Copy(r.at(0), r.at(8), [3]int{4, 0, 1}) },
		"a copy out of bounds":     func(r *rig) { _ = r.a.Copy(r.at(0), r.at(size-3), [3]int{4, 1, 1}) },
		"a copy onto itself":       func(r *rig) { _ = r.a.Copy(r.at(0), r.at(3), [3]int{4, 1, 1}) },
		"a read out of bounds":     func(r *rig) { _ = r.a.Read(r.memory, make([]byte, 1), []driver.Span{all}) },
		"an empty launch":          func(r *rig) { l := r.idle(); l.Global[0] = 0; _, _ = r.a.Launch(l, false) },
		"a ragged launch":          func(r *rig) { l := r.idle(); l.Global[0] = 9; _, _ = r.a.Launch(l, false) },
		"another context's memory": func(r *rig) { _ = must(must(r.Open()).NewLane(false)).Fill(r.memory, all, []byte{1}) },
		"a second wait":            func(r *rig) { f := flushedMark(r.a); must(f.Wait()); must(f.Wait()) },
		"an image with a misaligned pitch": func(r *rig) {
			_, _ = r.context.Image(driver.Image{Format: driver.Gray8, Width: 4, Height: 4, RowPitch: 5}, r.memory)
		},
	},
}

func TestMistakesAreCaught(t *testing.T) {
	for want, group := range mistakes {
		for name, commit := range group {
			t.Run(name, func(t *testing.T) {
				r := newRig(strict.Align(256))
				commit(r)
				err := r.Check()
				for violation := range mistakes {
					if errors.Is(err, violation) != errors.Is(want, violation) {
						t.Fatalf("want %q alone, got:\n%v", want, err)
					}
				}
			})
		}
	}
}

func TestLeaksAreCaught(t *testing.T) {
	for name, forget := range map[string]func(*rig){
		"scratch outlives its command":               func(r *rig) { must(r.context.Alloc(8)) },
		"a queue is never freed":                     func(r *rig) { must(r.context.NewLane(false)) },
		"one kind of object is left out of teardown": func(r *rig) { must(r.context.Image(gray, nil)) },
	} {
		r := newRig()
		if forget(r); !errors.Is(r.close(), strict.ErrLeak) {
			t.Errorf("%s: got %v", name, r.Check())
		}
	}
}

func TestImagesOverBuffersCanBeForbidden(t *testing.T) {
	r := newRig(strict.NoImageOverBuffer())
	if _, err := r.context.Image(gray, r.memory); !errors.Is(err, strict.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}

func TestOrderAndCompletionPassThroughAThirdLane(t *testing.T) {
	r := newRig()
	c := must(r.context.NewLane(false))
	r.fill(r.a)
	first := flushedMark(r.a)
	ok(c.After(first))
	second := flushedMark(c)
	ok(r.b.After(second))
	r.fill(r.b)
	must(r.b.Finish())
	release(first, second, c)
	if err := r.close(); err != nil {
		t.Error(err)
	}
}
