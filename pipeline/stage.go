package pipeline

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"github.com/sluice/sluice/device"
)

// A stage describes one step of a pipeline.
type stage struct {
	name    string
	workers int             // for each device, if there are any
	devices []device.Device // nil for a host stage
}

// A StageOption configures one stage.
type StageOption struct{ apply func(*stage) }

// Workers sets how many items a stage works on at once. The default, also used
// for n < 1, is GOMAXPROCS for a host stage, and for a device stage three on each
// device: one to upload, one to compute on and one to download.
//
// A stage with one worker in all takes its items in the order of the source, so
// its function can keep state without a lock.
func Workers(n int) StageOption {
	return StageOption{func(s *stage) { s.workers = min(max(n, 0), maxWorkers) }}
}

// On spreads a device stage's items over devices, in place of [device.Best]. Each
// item goes to a worker that is free, so a faster device takes more of them. A
// device that is lost takes no further items while another remains.
func On(devices ...device.Device) StageOption {
	devices = slices.Clone(devices)
	return StageOption{func(s *stage) {
		s.devices = []device.Device{}
		for _, d := range devices {
			if !slices.Contains(s.devices, d) {
				s.devices = append(s.devices, d)
			}
		}
	}}
}

func newStage(name string, options []StageOption) stage {
	s := stage{name: name}
	for _, o := range options {
		if o.apply != nil {
			o.apply(&s)
		}
	}
	return s
}

// Host returns p followed by a stage of ordinary Go code, which may block. The
// function is called for several items at once (see [Workers]), and its context
// ends when the pipeline stops.
func Host[In, Out any](p *Pipeline[In], name string, fn func(context.Context, In) (Out, error), options ...StageOption) *Pipeline[Out] {
	s, mistake := newHostStage(name, fn == nil, options)
	return addStage(p, s, mistake, func(t *task[In, Out]) (err error) {
		t.out.value, err = fn(t.run.ctx, t.in)
		t.out.made = err == nil
		return err
	})
}

func newHostStage(name string, isNil bool, options []StageOption) (stage, error) {
	s := newStage(name, options)
	switch s.workers = cmp.Or(s.workers, runtime.GOMAXPROCS(0)); {
	case isNil:
		return s, invalidf("the function of stage %q is nil", name)
	case s.devices != nil:
		return s, invalidf("stage %q is a host stage, and cannot be put on devices", name)
	}
	return s, nil
}

// Device returns p followed by a stage that runs commands on a device. The
// function takes buffers from its [Job], submits commands to it, and returns
// without waiting. The result moves on once those commands are complete and the
// job's outputs are filled in; if any of them fails, so does the item.
//
// The function is called as that of a [Host] stage is.
func Device[In, Out any](p *Pipeline[In], name string, fn func(context.Context, *Job, In) (Out, error), options ...StageOption) *Pipeline[Out] {
	s := newStage(name, options)
	s.workers = cmp.Or(s.workers, 3)
	var err error
	switch {
	case fn == nil:
		err = invalidf("the function of stage %q is nil", name)
	case s.devices == nil:
		s.devices = []device.Device{device.Best()}
	case len(s.devices) == 0:
		err = invalidf("stage %q was put on no devices", name)
	}
	return addStage(p, s, err, func(t *task[In, Out]) error {
		return t.work(t.run, t.out.item, func(j *Job) (err error) {
			t.out.value, err = fn(t.run.ctx, j, t.in)
			t.out.made = err == nil
			return err
		})
	})
}
