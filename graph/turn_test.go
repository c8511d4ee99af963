package graph_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/driver"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/stream"
)

// A heldWriter blocks until its channel is closed.
type heldWriter chan struct{}

func (w heldWriter) Write(p []byte) (int, error) {
	<-w
	return len(p), nil
}

func TestABlockedWriterDoesNotHoldUpADisjointView(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		x, w := r.Ints(1, 2), make(heldWriter)
		defer close(w)
		r.Submit(st.Say(stream.New(w), x.Slice(0, 1)))
		r.Finishes(r.Event(st.Update(x.Slice(1, 2), 1, 5)))
		r.Want(x.Slice(1, 2), 7)
	})
}

func TestViewsStillTakeTurnsWhenOneFailsToEnqueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, control := st.Strict(t)
		r := st.NewRig(t, d)
		x := r.Ints(st.Count(96)...)
		first, second, third := x.Slice(0, 32), x.Slice(32, 64), x.Slice(64, 96)
		r.Do(st.Update(x, 1, 0), st.Update(first, 1, 0))
		control.Pause()
		defer control.Resume()
		r.Submit(st.Update(first, 0, 1))
		synctest.Wait()
		control.FailCall(1, st.ErrBoom)
		failed := r.Sibling().Event(st.Update(second, 0, 2))
		r.Is(failed.Wait(r.Ctx), st.ErrBoom)
		last := r.Sibling().Event(buffer.Fill(third, 3))
		synctest.Wait() // the driver now knows whether that waits for the first
		control.Resume()
		r.Finishes(last)
	})
}

func TestAViewWaitsForTheUploadOfTheRestOfItsBuffer(t *testing.T) {
	uploading, proceed := make(chan struct{}), make(chan struct{})
	r, _ := onGPU(t, func(l driver.Lane) driver.Lane { return slowUploads{l, uploading, proceed} })
	x, all, first := r.Ints(1, 2), buffer.New[int32](r.Graph, 2), buffer.New[int32](r.Graph, 1)
	r.Do(st.Add(all, x))
	r.On(device.Host()).Do(buffer.Fill(x.Slice(1, 2), 7))
	r.Submit(st.Add(all, x))
	r.Receives(uploading)
	view := r.Event(buffer.Copy(first, x.Slice(0, 1)))
	err := view.Wait(r.Briefly())
	close(proceed)
	r.Is(err, context.DeadlineExceeded)
	r.Want(all, 2, 9)
	r.Want(first, 1)
}

// slowUploads holds up those that leave out the start of a buffer.
type slowUploads struct {
	driver.Lane
	began, proceed chan struct{}
}

func (l slowUploads) Write(dst driver.Memory, src []byte, spans []driver.Span) error {
	if spans[0].Lo > 0 {
		close(l.began)
		<-l.proceed
	}
	return l.Lane.Write(dst, src, spans)
}
