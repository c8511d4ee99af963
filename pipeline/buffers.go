package pipeline

import (
	"cmp"
	"errors"
	"reflect"
	"slices"

	"github.com/sluice/sluice/buffer"
)

// Input returns one of the job's buffers, holding a copy of data. The caller may
// use data again at once, even as an [Output].
func Input[T any](j *Job, data []T) *buffer.Buffer[T] {
	b := take[T](j, len(data))
	if b.Err() != nil {
		return b
	}
	host, err := b.HostOverwrite(j.run.ctx)
	if err != nil {
		j.err = cmp.Or(j.err, err)
		return b
	}
	defer host.Release()
	copy(host.Slice(), data)
	return b
}

// Output returns one of the job's buffers, of len(dst) zeros. Once the job's
// commands have succeeded, and before the next stage sees the item, the buffer's
// contents are copied to dst.
func Output[T any](j *Job, dst []T) *buffer.Buffer[T] {
	b := Scratch[T](j, len(dst))
	if b.Err() != nil {
		return b
	}
	j.outputs = append(j.outputs, func() error {
		host, err := b.HostRead(j.run.ctx)
		if err != nil {
			return err
		}
		defer host.Release()
		copy(dst, host.Slice())
		return nil
	})
	return b
}

// Scratch returns one of the job's buffers, of n zeros, which stays on the device.
//
// All the buffers of a job are views of memory that later jobs use again, and
// that grows to fit the largest item. They are closed when the job ends.
// To pass data to the next stage, use [Carry].
func Scratch[T any](j *Job, n int) *buffer.Buffer[T] {
	b := take[T](j, n)
	if b.Err() == nil {
		// The fill runs on the device, and wipes out both the last item's data
		// and any mark that its failure left.
		j.err = j.Submit(buffer.Fill(b, *new(T)))
	}
	return b
}

// A closer is a *buffer.Buffer of any element type.
type closer interface{ Close() error }

// take returns a view of n elements of a buffer that the job is not yet using. A
// stage asks for its buffers in much the same order for every item, so the first
// of the right type is the one that served the same purpose last time.
func take[T any](j *Job, n int) *buffer.Buffer[T] {
	if j.over() {
		return nil
	}
	w := j.worker
	var b *buffer.Buffer[T]
	for i := j.taken; i < len(w.buffers) && b == nil; i++ {
		if b, _ = w.buffers[i].(*buffer.Buffer[T]); b != nil {
			w.buffers = slices.Delete(w.buffers, i, i+1)
		}
	}
	if b == nil || b.Len() < n {
		size := n
		if b != nil {
			// Some room to spare keeps ever larger items from each making a buffer.
			most := w.queue.Device().Info().MaxAlloc / max(int64(reflect.TypeFor[T]().Size()), 1)
			size = max(n, int(min(int64(b.Len()+b.Len()/4), most)))
			j.err = cmp.Or(j.err, b.Close())
		}
		b = buffer.New[T](w.queue.Graph(), size)
	}
	w.buffers = slices.Insert(w.buffers, j.taken, closer(b))
	j.taken++
	view := b.Slice(0, n)
	j.views = append(j.views, view)
	j.err = cmp.Or(j.err, view.Err())
	return view
}

func (w *worker) dropBuffers() error {
	buffers := w.buffers
	w.buffers = nil
	return closeAll(buffers)
}

func closeAll(buffers []closer) error {
	var errs []error
	for _, b := range buffers {
		errs = append(errs, b.Close())
	}
	return errors.Join(errs...)
}
