package pipeline

import (
	"fmt"
	"strings"
	"sync"
	"text/tabwriter"
	"time"
)

// StageStats says how a stage has done. Fields may be added.
type StageStats struct {
	Name string
	// Items counts those that the stage has finished with, and Failed the ones
	// among them that failed in it.
	Items, Failed int
	// Busy is the time that items have spent in the stage, all added up, but not
	// the time that they waited for a worker. In a device stage it includes the
	// commands and the transfers.
	Busy time.Duration
	// Rate is the stage's throughput in items per second, were it never short of
	// items: for a host stage, Items divided by each worker's share of Busy; for a
	// device stage, the sum over its devices of their items divided by the time
	// that they had any. It is 0 until there is an item.
	Rate float64

	_ [0]func() // no unkeyed literals and no ==, so that any field can be added
}

// Stats lists the stages of a run in order. The first, "source", and the last,
// "results", stand for the source and for the caller's loop, since either can be
// the slow one.
type Stats []StageStats

// Stats returns the figures of the pipeline's latest run, which may still be
// going on, or nil if there has been none.
func (p *Pipeline[T]) Stats() Stats {
	if p == nil {
		return nil
	}
	m := p.latest.Load()
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	stats := Stats{total(m.source)}
	for _, s := range m.stages {
		stats = append(stats, total(s...))
	}
	return append(stats, total(m.results))
}

// Slowest returns the stage with the lowest rate, among those that have had an
// item. It is the zero StageStats if none has.
func (s Stats) Slowest() StageStats {
	if i := s.slowest(); i >= 0 {
		return s[i]
	}
	return StageStats{}
}

// slowest returns the index of the slowest stage, or -1.
func (s Stats) slowest() int {
	at := -1
	for i, stage := range s {
		if stage.Items > 0 && (at < 0 || stage.Rate < s[at].Rate) {
			at = i
		}
	}
	return at
}

// String returns a table of the stages, with the slowest marked.
func (s Stats) String() string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprint(w, "stage\titems\tfailed\tbusy\titems/s")
	slowest := s.slowest()
	for i, stage := range s {
		fmt.Fprintf(w, "\n%s\t%d\t%d\t%.3fs\t%.1f", stage.Name, stage.Items, stage.Failed, stage.Busy.Seconds(), stage.Rate)
		if i == slowest {
			fmt.Fprint(w, " (slowest)")
		}
	}
	_ = w.Flush() // a strings.Builder cannot fail
	return b.String()
}

// meters measures one run.
type meters struct {
	mu              *sync.Mutex // the run's, which guards each meter
	source, results *meter
	stages          [][]*meter // one for a host stage, or one for each device
}

func newMeters(mu *sync.Mutex) *meters {
	return &meters{mu: mu, source: &meter{name: "source", workers: 1}, results: &meter{name: "results", workers: 1}}
}

// add returns the meters of another stage.
func (m *meters) add(name string, workers, devices int) []*meter {
	own := make([]*meter, max(devices, 1))
	for i := range own {
		own[i] = &meter{name: name, workers: workers, shared: devices > 0}
	}
	m.stages = append(m.stages, own)
	return own
}

// A meter measures the workers of a host stage, or those on one device.
type meter struct {
	name    string
	workers int
	shared  bool // the workers take turns on a device, so more would not be faster

	items, failed int
	busy          time.Duration
	// These are kept only if it is shared.
	active   int           // items being worked on
	occupied time.Duration // time with any active, up to since
	since    time.Duration
}

var epoch = time.Now()

// now reads only the monotonic clock, which takes half as long as [time.Now].
func now() time.Duration { return time.Since(epoch) }

// begin counts an item in.
func (m *meter) begin() {
	if m.active++; m.shared && m.active == 1 {
		m.since = now()
	}
}

// end counts it out.
func (m *meter) end(busy time.Duration, err error) {
	if m.active--; m.shared {
		at := now()
		m.occupied, m.since = m.occupied+at-m.since, at
	}
	m.add(busy, err)
}

// add counts an item that has been timed.
func (m *meter) add(busy time.Duration, err error) {
	if m.items, m.busy = m.items+1, m.busy+busy; err != nil {
		m.failed++
	}
}

func total(meters ...*meter) StageStats {
	s := StageStats{Name: meters[0].name}
	for _, m := range meters {
		s.Items += m.items
		s.Failed += m.failed
		s.Busy += m.busy
		elapsed := m.occupied
		if !m.shared {
			elapsed = m.busy / time.Duration(m.workers)
		}
		s.Rate += float64(m.items) / max(elapsed, time.Nanosecond).Seconds()
	}
	return s
}
