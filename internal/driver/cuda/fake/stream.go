package fake

import "time"

type stream struct {
	uses
	queue []work
	done  int // the work before that in the queue
}

type work struct {
	do    func() // without the lock
	after mark   // in another stream
	needs []object
}

// A mark is a position in a stream, or zero.
type mark struct {
	stream   *stream
	position int
}

func (s *stream) end() mark { return mark{s, s.done + len(s.queue)} }

type event struct {
	uses
	timed  bool
	latest mark
	passed *time.Time
}

var streamFunctions = []function{
	{"cuStreamCreate", currentContext, func(l *Library, a args) Status { return l.create(a[0], new(stream)) }},
	{"cuStreamDestroy_v2", currentContext, destroy[stream]},
	{"cuStreamSynchronize", soundContext, func(l *Library, a args) Status {
		if s := l.stream(a[0]); s != nil {
			return l.await(s.end())
		}
		return invalidHandle
	}},
	{"cuStreamWaitEvent", soundContext, func(l *Library, a args) Status {
		s, e := l.stream(a[0]), find[event](l, a[1])
		if s == nil || e == nil {
			return invalidHandle
		}
		s.add(work{do: func() {}, after: e.latest})
		return success
	}},
	{"cuEventCreate", currentContext, func(l *Library, a args) Status { return l.create(a[0], &event{timed: a[1]&2 == 0}) }},
	{"cuEventDestroy_v2", currentContext, destroy[event]},
	{"cuEventRecord", soundContext, (*Library).record},
	{"cuEventSynchronize", soundContext, func(l *Library, a args) Status {
		if e := find[event](l, a[0]); e != nil {
			return l.await(e.latest)
		}
		return invalidHandle
	}},
	{"cuEventElapsedTime", currentContext, (*Library).elapsed},
}

func (l *Library) stream(handle uintptr) *stream {
	if handle == 0 {
		return &l.null
	}
	return find[stream](l, handle)
}

func (s *stream) add(w work) {
	w.needs = append(w.needs, s)
	for _, o := range w.needs {
		*o.usage()++
	}
	s.queue = append(s.queue, w)
}

func (l *Library) enqueue(stream uintptr, do func(), needs ...object) Status {
	s := l.stream(stream)
	if s == nil {
		return invalidHandle
	}
	s.add(work{do: do, needs: needs})
	return success
}

func (l *Library) record(a args) Status {
	e, s := find[event](l, a[0]), l.stream(a[1])
	if e == nil || s == nil {
		return invalidHandle
	}
	passed := new(time.Time)
	s.add(work{do: func() { *passed = time.Now() }, needs: []object{e}})
	e.latest, e.passed = s.end(), passed
	return success
}

func (l *Library) elapsed(a args) Status {
	from, to := find[event](l, a[1]), find[event](l, a[2])
	for _, e := range []*event{from, to} {
		if e == nil || !e.timed || e.passed == nil || e.latest.stream.done < e.latest.position {
			return l.violate(invalidHandle, "an event has no time")
		}
	}
	return put(a[0], float32(to.passed.Sub(*from.passed).Seconds()*1000))
}

// await lets go of the lock, and does the work up to a mark.
func (l *Library) await(m mark) Status {
	if m.stream == nil {
		return l.violate(success, "an event is waited for that was never recorded")
	}
	if m.stream.done >= m.position {
		return success
	}
	l.mu.Unlock()
	l.running.Lock()
	defer l.running.Unlock()
	l.mu.Lock()
	l.advance(m)
	return l.sticky
}

func (l *Library) advance(m mark) {
	for s := m.stream; s != nil && s.done < m.position && l.sticky == success; s.done++ {
		w := s.queue[0]
		l.advance(w.after)
		l.mu.Unlock()
		w.do()
		l.mu.Lock()
		for _, o := range w.needs {
			*o.usage()--
		}
		s.queue[0], s.queue = work{}, s.queue[1:]
	}
}
