package cuda

import (
	"cmp"
	"errors"
	"time"
)

var epoch = time.Now()

func now() time.Duration { return time.Since(epoch) }

// A clock tells when a timed lane's events passed. CUDA gives only the time between two, as a float32,
// so each is measured from the one before. They are kept between the moment when they were
// enqueued and the present, which stops the two clocks from drifting apart.
type clock struct {
	event *event
	at    time.Duration
}

func (l *lane) newClock() (*clock, error) {
	e, err := l.record()
	if err != nil {
		return nil, err
	}
	if err := l.await(e); err != nil {
		l.events.drop(e)
		return nil, err
	}
	return &clock{e, now()}, nil
}

func (l *lane) between(from, to *event) (time.Duration, error) {
	milliseconds, err := get[float32](l.context.call, cuEventElapsedTime, from.id, to.id)
	return max(time.Duration(float64(milliseconds)*float64(time.Millisecond)), 0), err
}

func (f *fence) Times() (queued, start, end int64, _ error) {
	l, first := f.lane, cmp.Or(f.start, f.done)
	if l.clock == nil {
		return 0, 0, 0, errors.New("the lane is not timed")
	}
	idle, idleErr := l.between(l.clock.event, first)
	busy, busyErr := l.between(first, f.done)
	if err := cmp.Or(idleErr, busyErr); err != nil {
		return 0, 0, 0, err
	}
	began := max(min(l.clock.at+idle, now()-busy), f.queued, l.clock.at)
	f.done.holders.Add(1)
	l.events.drop(l.clock.event)
	*l.clock = clock{f.done, began + busy}
	return int64(f.queued), int64(began), int64(began + busy), nil
}
