package graph

import (
	"context"
	"time"

	"github.com/sluice/sluice/internal/port"
)

// TEMPORARY: lets the other packages compile until the scheduler lands.
type scheduler struct{ port.Scheduler }

func newScheduler(config) *scheduler                        { panic("scheduler not written yet") }
func (*scheduler) wait(context.Context) error               { return nil }
func (*scheduler) shutdown(context.Context) error           { return nil }
func (*scheduler) statistics() Stats                        { return Stats{} }
func (*scheduler) newUserEvent() (port.Signal, func(error)) { return nil, nil }

type settledSignal struct{ err error }

func (s settledSignal) Wait(context.Context) error            { return s.err }
func (settledSignal) Done() <-chan struct{}                   { return nil }
func (s settledSignal) State() (bool, bool, error)            { return true, true, s.err }
func (s settledSignal) Times() (a, b, c time.Time, err error) { return }
func (settledSignal) Release()                                {}
