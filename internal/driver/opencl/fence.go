package opencl

import (
	"errors"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/ffi"
)

type fence struct {
	queue uintptr
	// done is the event to wait for. It is zero if the driver refused to read
	// the traps behind a launch; then only an empty queue shows completion.
	done uintptr
	// operation is the event that has the times. It may be done, or zero.
	operation uintptr
	batch     batch
	signals   signalHold
	status    status // receives the state of done
}

func (f *fence) Wait() ([]driver.Trap, error) {
	defer f.signals.release()
	if err := f.wait(); err != nil {
		_ = finish(f.queue) // stop what can still run; the first error is the cause
		return nil, lost(err)
	}
	return f.batch.collect(), nil
}

func (f *fence) wait() error {
	if f.done == 0 {
		return f.batch.read(f.queue, blocking, 0)
	}
	return await(&f.done, &f.status)
}

// await blocks until an event has ended. It asks how, through state, because
// not every driver's wait reports a command that failed.
func await(event *uintptr, state *status) error {
	waitErr := clWaitForEvents.call(1, ffi.Addr(event))
	err := clGetEventInfo.call(*event, eventCommandExecutionStatus, ffi.SizeOf[status](), ffi.Addr(state), 0)
	switch {
	case err == nil && *state < 0:
		return &callError{"a command ended abnormally", *state}
	case waitErr != nil:
		return waitErr
	}
	return err
}

func (f *fence) Times() (queued, start, end int64, err error) {
	if f.operation == 0 {
		return 0, 0, 0, errors.New("the lane is not timed")
	}
	q := ask(clGetEventProfilingInfo, f.operation)
	queued = value[int64](q, profilingCommandQueued)
	start = value[int64](q, profilingCommandStart)
	end = value[int64](q, profilingCommandEnd)
	return queued, start, end, q.err
}

func (f *fence) Release() error {
	f.signals.release()
	f.batch.abandon()
	var err error
	if f.done != 0 {
		err = clReleaseEvent.call(f.done)
	}
	if f.operation != 0 && f.operation != f.done {
		err = errors.Join(err, clReleaseEvent.call(f.operation))
	}
	return err
}
