package exec_test

import (
	"fmt"
	"testing"

	"github.com/sluice/sluice/internal/interleave"
)

// In these models a step is one atomic operation, together with any locking and plain accesses
// that other threads cannot tell apart from it.

const next, blocked, end = interleave.Next, interleave.Blocked, interleave.End

var either = interleave.If

// A flaw is a departure from the real code, which the explorer must find wrong.
type flaw string

const (
	sound           flaw = ""
	noSecondLook    flaw = "a worker parks without a second look"
	lookFirst       flaw = "a worker takes its second look before it announces that it is parking"
	wakeFirst       flaw = "Submit wakes before it pushes"
	blindMail       flaw = "mail is stored and not swapped in"
	blindLeave      flaw = "a worker stops spinning with a store"
	wakeKept        flaw = "Watch does not pass its wake-up on"
	lookWhileWatch  flaw = "Watch looks at the queues before it stops watching"
	lootLeft        flaw = "a thief leaves its loot in the queue"
	blindTake       flaw = "a block is taken with a store"
	earlyJob        flaw = "a helper reads the job before it has a block"
	lateCount       flaw = "Split sets the count of blocks after the parts"
	emptyHanded     flaw = "a helper that took nothing may find the job done"
	cancelUncounted flaw = "Cancel does not account for what it drops"
)

const (
	neverTwice    = "nothing is done twice"
	neverStranded = "no task is left when all the workers are asleep"
	rightJob      = "a block is worked on for the job that it belongs to"
	doneLast      = "Done comes after all the work"
	doneAtLast    = "every job is done and taken down"
)

// A cast is who takes part in a model of waking. All the submitters share one stripe.
type cast struct {
	workers, spinners, watchers int
	submitters                  []int // how many tasks each has
}

// waking is a pool whose tasks are all alike, and so are only counted. It has no posted loop,
// and is never stopped. A worker that has not been started counts as asleep.
type waking struct {
	length          [3]int8 // of the workers' queues, and then the submitters'
	mailbox         [2]mailbox
	asleep          [2]int8
	sleepers        int8 // the length of asleep
	parked          int8
	alarm           [2]bool
	locked, watched bool
	owing           bool
	loot            [2]int8
	submitted, ran  int8
}

type mailbox int8

const (
	parked mailbox = iota
	running
	spinning
	mail
)

type wakingThread struct {
	interleave.Thread[waking]
	cast
	flaw flaw
}

func (t *wakingThread) do(name string, action func(*waking)) {
	t.Add(name, func(s *waking) string { action(s); return next })
}

// queued adds the steps of Pool.queued.
func (t *wakingThread) queued(name, yes, no string) {
	for q := range t.workers + 1 {
		t.Add(either(q == 0, name, fmt.Sprint(name, ": queue ", q)), func(s *waking) string {
			return either(s.length[q] > 0, yes, either(q == t.workers, no, next))
		})
	}
}

// wake adds the steps of Pool.wake(1).
func (t *wakingThread) wake(name, then string) {
	t.Add(name, func(s *waking) string { return either(s.parked == 0, then, next) })
	t.Add(name+": watched?", func(s *waking) string {
		if !s.watched || s.owing {
			return next
		}
		s.owing = true
		return then
	})
	t.Add(name+": lock and ring", func(s *waking) string {
		if s.locked || s.sleepers == 0 {
			return either(s.locked, blocked, then)
		}
		s.sleepers--
		s.locked, s.alarm[s.asleep[s.sleepers]], s.asleep[s.sleepers] = true, true, 0
		return next
	})
	t.Add(name+": count and unlock", func(s *waking) string { s.parked, s.locked = s.parked-1, false; return then })
}

func (t *wakingThread) submit(name, then string) {
	t.do(name, func(s *waking) { s.submitted++ })
	push := name + ": push"
	queue := either(t.flaw == wakeFirst, name+": wake", push)
	for w := range t.spinners {
		skip := either(w == t.spinners-1, queue, fmt.Sprint(name, ": spinning? ", w+1))
		t.Add(fmt.Sprint(name, ": spinning? ", w), func(s *waking) string { return either(s.mailbox[w] == spinning, next, skip) })
		t.Add(fmt.Sprint(name, ": mail ", w), func(s *waking) string {
			if s.mailbox[w] != spinning && t.flaw != blindMail {
				return skip
			}
			s.mailbox[w] = mail
			return then
		})
	}
	t.Add(push, func(s *waking) string { s.length[t.workers]++; return either(t.flaw == wakeFirst, then, next) })
	t.wake(name+": wake", either(t.flaw == wakeFirst, push, then))
}

// watch leaves out the polling, which changes nothing and may end at any moment.
func (t *wakingThread) watch() {
	t.Add("watch", func(s *waking) string {
		taken := s.watched
		s.watched = true
		return either(taken, end, next)
	})
	if t.flaw == lookWhileWatch {
		t.queued("look early", "stop watching", next)
		t.Add("give up", func(s *waking) string { s.watched, s.owing = false, false; return end })
	}
	t.Add("stop watching", func(s *waking) string {
		s.watched, s.owing = false, false
		return either(t.flaw == wakeKept, end, next)
	})
	t.queued("look", "wake", end)
	t.wake("wake", end)
}

func (t *wakingThread) work(id int) {
	t.Add("sleep", func(s *waking) string {
		rung := s.alarm[id]
		s.alarm[id] = false
		return either(rung, next, blocked)
	})
	t.do("get up", func(s *waking) { s.mailbox[id] = running })
	t.steal(id)
	t.do("spin", func(s *waking) {
		if id < t.spinners {
			s.mailbox[id] = spinning
		}
	})
	if id < t.spinners {
		// Spinning may end at any turn, which covers its looks at the queues.
		t.Add("poll", func(s *waking) string { return either(s.mailbox[id] == mail, "run", blocked) })
		t.Add("poll", func(s *waking) string {
			if s.mailbox[id] != spinning && t.flaw != blindLeave {
				return "run"
			}
			s.mailbox[id] = running
			return next
		})
	}
	t.queued("look", "steal", next)
	t.park(id)
	t.Add("run", func(s *waking) string { s.ran++; return "steal" })
}

func (t *wakingThread) steal(id int) {
	for i := range t.workers + 1 {
		q, name := (id+i)%(t.workers+1), either(i == 0, "steal", fmt.Sprint("steal ", i))
		skip := either(i == t.workers, "spin", fmt.Sprint("steal ", i+1))
		t.Add(name, func(s *waking) string { return either(s.length[q] > 0, next, skip) })
		t.Add(name+": take half", func(s *waking) string {
			n := (s.length[q] + 1) / 2
			if n == 0 {
				return skip
			} else if q == id {
				n = 1
			}
			if s.length[q] -= n; t.flaw == lootLeft {
				s.length[q] += n - 1
			}
			s.loot[id] = n - 1
			return either(n > 1, "keep the loot", next)
		})
		t.Add(name+": more?", func(s *waking) string { return either(s.length[q] > 0, "wake", "run") })
	}
	t.do("keep the loot", func(s *waking) { s.length[id], s.loot[id] = s.length[id]+s.loot[id], 0 })
	t.wake("wake", "run")
}

func (t *wakingThread) park(id int) {
	t.do("park", func(s *waking) { s.mailbox[id] = parked })
	if t.flaw == lookFirst {
		t.queued("look again", "get up", next)
	}
	t.Add("lock and announce", func(s *waking) string {
		if s.locked {
			return blocked
		}
		s.locked, s.asleep[s.sleepers] = true, int8(id)
		s.sleepers, s.parked = s.sleepers+1, s.parked+1
		return next
	})
	if t.flaw != noSecondLook && t.flaw != lookFirst {
		t.queued("look again", "retract and unlock", next)
	}
	t.Add("unlock", func(s *waking) string { s.locked = false; return "sleep" })
	t.Add("retract and unlock", func(s *waking) string {
		s.sleepers, s.parked = s.sleepers-1, s.parked-1
		s.locked, s.asleep[s.sleepers] = false, 0
		return "get up"
	})
}

func wakingModel(c cast, f flaw) interleave.Model[waking] {
	m := interleave.Model[waking]{
		Start:  waking{sleepers: int8(c.workers), parked: int8(c.workers), asleep: [2]int8{int8(c.workers - 1)}},
		Always: []interleave.Rule[waking]{{Name: neverTwice, Holds: func(s *waking) bool { return s.ran <= s.submitted }}},
		AtRest: []interleave.Rule[waking]{{Name: neverStranded, Holds: func(s *waking) bool {
			return s.ran == s.submitted && int(s.parked) == c.workers
		}}},
	}
	add := func(role string, count int, script func(*wakingThread, int)) {
		for id := range count {
			t := &wakingThread{cast: c, flaw: f}
			t.Name, t.Daemon = fmt.Sprint(role, " ", id), role == "worker"
			script(t, id)
			m.Threads = append(m.Threads, t.Thread)
		}
	}
	add("worker", c.workers, (*wakingThread).work)
	add("watcher", c.watchers, func(t *wakingThread, _ int) { t.watch() })
	add("submitter", len(c.submitters), func(t *wakingThread, id int) {
		for n := c.submitters[id]; n > 0; n-- {
			t.submit(fmt.Sprint("submit ", n), either(n == 1, end, fmt.Sprint("submit ", n-1)))
		}
	})
	return m
}

func TestInEveryOrderEachTaskRunsOnce(t *testing.T) {
	for name, c := range map[string]cast{
		"on one core":         {workers: 1, submitters: []int{2, 1}},
		"with two submitters": {workers: 1, spinners: 1, watchers: 1, submitters: []int{1, 1}},
		"with two watchers":   {workers: 1, spinners: 1, watchers: 2, submitters: []int{2}},
		"with two spinners":   {workers: 2, spinners: 2, submitters: []int{3}},
		"with one of each":    {workers: 2, spinners: 1, watchers: 1, submitters: []int{2}},
	} {
		t.Run(name, wakingModel(c, sound).Verify)
	}
}

func TestFlawsInWakingAreFound(t *testing.T) {
	for f, rule := range map[flaw]string{
		noSecondLook:   neverStranded,
		lookFirst:      neverStranded,
		wakeFirst:      neverStranded,
		blindMail:      neverStranded,
		blindLeave:     neverStranded,
		wakeKept:       neverStranded,
		lookWhileWatch: neverStranded,
		lootLeft:       neverTwice,
	} {
		c := cast{workers: 1, spinners: 1, watchers: 1, submitters: []int{3}}
		t.Run(string(f), func(t *testing.T) { wakingModel(c, f).Refute(t, rule) })
	}
}

// sharing is one loop, which is used for job 1 and then for job 2. A chunk is one block.
type sharing struct {
	version            [3]int8 // of each worker's post
	parts              [3]run
	used, left, job    int8
	started            int8 // the job that last had the loop
	shares             [3]share
	worked             [3][4]int8 // how often, for each block of each job
	dropped, done      [3]int8
	misplaced, tooSoon bool
}

type run struct{ lo, hi int8 }

type share struct {
	post, version            int8
	part, parts, left, taken int8
	seen                     run
	job, block, blockOf      int8
	last                     bool
}

// A launch is the worker that splits a job, and how it is cut.
type launch struct{ worker, parts, blocks int8 }

// A script is two launches, and how many times each worker looks for a loop to help with
// before its own. A worker may cancel after any chunk, if the script allows it.
type script struct {
	launches [2]launch
	helps    []int
	cancels  bool
}

type sharingThread struct {
	interleave.Thread[sharing]
	script
	id   int8
	flaw flaw
}

func (t *sharingThread) add(name string, step func(*sharing, *share) string) {
	t.Add(name, func(s *sharing) string { return step(s, &s.shares[t.id]) })
}

func (t *sharingThread) split(job int8) {
	name, l := fmt.Sprint("split ", job), t.launches[job-1]
	t.add(name, func(s *sharing, _ *share) string {
		if s.job != 0 || s.started != job-1 {
			return blocked
		}
		s.job, s.started = job, job
		return next
	})
	count := func(s *sharing, _ *share) string { s.left = l.blocks; return next }
	if t.flaw != lateCount {
		t.add(name+": count", count)
	}
	t.add(name+": used", func(s *sharing, _ *share) string { s.used = l.parts; return next })
	for i := range l.parts {
		t.add(fmt.Sprint(name, ": part ", i), func(s *sharing, _ *share) string {
			s.parts[i] = run{i * l.blocks / l.parts, (i + 1) * l.blocks / l.parts}
			return next
		})
	}
	if t.flaw == lateCount {
		t.add(name+": count", count)
	}
	t.add(name+": version", func(s *sharing, w *share) string { w.post, w.version = t.id, (s.version[t.id]+1)|1; return next })
	t.add(name+": post", func(s *sharing, w *share) string { s.version[t.id] = w.version; return next })
	t.help(name)
}

// find may be put off for any time, so it needs no step for finding nothing.
func (t *sharingThread) find(name string) {
	for _, l := range t.launches {
		t.add(name, func(s *sharing, w *share) string {
			w.post, w.version = l.worker, s.version[l.worker]
			return either(w.version&1 != 0, next, blocked)
		})
	}
	t.add(name, func(*sharing, *share) string { return name + ": return" })
	t.help(name)
}

func (t *sharingThread) help(name string) {
	load, leave := name+": load a part", name+": account"
	t.add(name+": help", func(s *sharing, w *share) string {
		if w.part, w.parts, w.left = t.id%s.used, s.used, s.used; t.flaw == earlyJob {
			w.job = s.job
		}
		return next
	})
	t.add(load, func(s *sharing, w *share) string {
		if w.seen = s.parts[w.part]; w.seen.lo < w.seen.hi {
			return next
		}
		w.part, w.left, w.seen = (w.part+1)%w.parts, w.left-1, run{}
		return either(w.left > 0, load, leave)
	})
	t.add(name+": take", func(s *sharing, w *share) string {
		rest := w.seen
		if w.seen = (run{}); s.parts[w.part] != rest && t.flaw != blindTake {
			return load
		}
		if w.left == w.parts {
			w.block, rest.lo = rest.lo, rest.lo+1
		} else {
			w.block, rest.hi = rest.hi-1, rest.hi-1
		}
		s.parts[w.part], w.blockOf, w.taken = rest, s.started, w.taken+1
		return next
	})
	work := func(s *sharing, w *share) {
		if w.taken == 1 && t.flaw != earlyJob {
			w.job = s.job
		}
		s.worked[w.blockOf][w.block]++
		s.misplaced, s.tooSoon = s.misplaced || w.job != w.blockOf, s.tooSoon || s.done[w.blockOf] > 0
		w.block, w.blockOf = 0, 0
	}
	t.add(name+": work", func(s *sharing, w *share) string { work(s, w); return load })
	if t.cancels {
		t.add(name+": work", func(s *sharing, w *share) string { work(s, w); return next })
		t.add(name+": cancel", func(s *sharing, w *share) string { w.part, w.left = 0, s.used; return next })
		t.add(name+": drop a part", func(s *sharing, w *share) string {
			n := s.parts[w.part].hi - s.parts[w.part].lo
			if s.dropped[w.job] += n; t.flaw != cancelUncounted {
				w.taken += n
			}
			s.parts[w.part], w.part = run{}, w.part+1
			return either(w.part < w.left, name+": drop a part", next)
		})
	}
	t.leave(name)
}

func (t *sharingThread) leave(name string) {
	t.add(name+": account", func(s *sharing, w *share) string {
		s.left -= w.taken
		*w = share{post: w.post, version: w.version, last: s.left == 0 && (w.taken > 0 || t.flaw == emptyHanded)}
		return next
	})
	// The load before this compare-and-swap only saves it when it would fail.
	t.add(name+": take down", func(s *sharing, w *share) string {
		if s.version[w.post] == w.version {
			s.version[w.post]++
		}
		*w = share{last: w.last}
		return either(w.last, next, name+": return")
	})
	t.add(name+": free the loop", func(s *sharing, w *share) string { w.job, s.job = s.job, 0; return next })
	t.add(name+": done", func(s *sharing, w *share) string { s.done[w.job]++; return next })
	t.add(name+": return", func(_ *sharing, w *share) string { *w = share{}; return next })
}

func sharingModel(sc script, f flaw) interleave.Model[sharing] {
	// covered reports whether every block of a job has been worked on or dropped.
	covered := func(s *sharing, job int) bool {
		w := s.worked[job]
		return w[0]+w[1]+w[2]+w[3]+s.dropped[job] == sc.launches[job-1].blocks
	}
	m := interleave.Model[sharing]{
		Always: []interleave.Rule[sharing]{
			{Name: neverTwice, Holds: func(s *sharing) bool {
				w := s.worked[s.started]
				return s.done[0] == 0 && max(s.done[1], s.done[2], w[0], w[1], w[2], w[3]) <= 1
			}},
			{Name: rightJob, Holds: func(s *sharing) bool { return !s.misplaced }},
			{Name: doneLast, Holds: func(s *sharing) bool {
				return !s.tooSoon && (s.done[1] == 0 || covered(s, 1)) && (s.done[2] == 0 || covered(s, 2))
			}},
		},
		AtRest: []interleave.Rule[sharing]{{Name: doneAtLast, Holds: func(s *sharing) bool {
			return s.done == [3]int8{0, 1, 1} && (s.version[0]|s.version[1]|s.version[2])&1 == 0
		}}},
	}
	for id, helps := range sc.helps {
		t := &sharingThread{script: sc, id: int8(id), flaw: f}
		t.Name, t.Daemon = fmt.Sprint("worker ", id), true
		for n := range helps {
			t.find(fmt.Sprint("find ", n))
		}
		for i, l := range sc.launches {
			if l.worker == t.id {
				t.split(int8(i + 1))
			}
		}
		m.Threads = append(m.Threads, t.Thread)
	}
	return m
}

var oneOwner = script{launches: [2]launch{{0, 2, 3}, {0, 2, 4}}, helps: []int{0, 2}, cancels: true}

func TestInEveryOrderALoopIsCoveredOnceAndThenDone(t *testing.T) {
	for name, sc := range map[string]script{
		"when one worker splits both jobs": oneOwner,
		"when the owner comes late":        {launches: [2]launch{{0, 2, 3}, {1, 2, 3}}, helps: []int{0, 1}, cancels: true},
		"when the next job has more parts": {launches: [2]launch{{0, 2, 2}, {1, 3, 3}}, helps: []int{0, 0, 1}},
		"when the next job has fewer":      {launches: [2]launch{{0, 3, 3}, {1, 2, 2}}, helps: []int{0, 0, 1}},
	} {
		t.Run(name, sharingModel(sc, sound).Verify)
	}
}

func TestFlawsInSharingALoopAreFound(t *testing.T) {
	for f, rule := range map[flaw]string{
		blindTake:       neverTwice,
		earlyJob:        rightJob,
		lateCount:       doneAtLast,
		emptyHanded:     neverTwice,
		cancelUncounted: doneAtLast,
	} {
		t.Run(string(f), func(t *testing.T) { sharingModel(oneOwner, f).Refute(t, rule) })
	}
}
