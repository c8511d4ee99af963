package graph

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// A fault is one failure, shared by all the commands that it stops.
type fault struct {
	err error
	// toldAt is the scheduler's seq when the program was told, or zero. Nodes up
	// to that were submitted without knowing.
	toldAt uint64
	queues []*queue // those whose Wait has it to report, or had
	excess *excess  // if there was no room to report it by itself
	again  *fault   // the same failure, for commands submitted in spite of it
}

func (f *fault) told() uint64 {
	if f.toldAt == 0 && f.excess != nil {
		return f.excess.current().toldAt
	}
	return f.toldAt
}

// knownTo reports whether the program had been told of f when it submitted n.
func (f *fault) knownTo(n *node) bool {
	told := f.told()
	return told != 0 && told < n.owner().seq
}

// maxReports bounds the failures that are kept for Wait to return.
const maxReports = 32

// failures holds what the program has yet to be told.
type failures struct {
	reports []report
}

// A report is the first command on a queue that a fault stopped.
type report struct {
	fault *fault
	queue *queue
	err   error
}

// An excess counts a queue's failures beyond maxReports.
type excess struct {
	count  int
	toldAt uint64
	heir   *excess // the graph's, once that has taken it over
}

func (e *excess) current() *excess { return cmp.Or(e.heir, e) }

// A commandError formats late, because the lock is held when it is made and the
// cause's Error method may be the user's code.
type commandError struct {
	name, site string
	skipped    bool
	cause      error
}

func (e *commandError) Error() string {
	verb := "failed"
	if e.skipped {
		verb = "skipped"
	}
	return fmt.Sprintf("command %q%s %s: %v", e.name, at(e.site), verb, e.cause)
}

func (e *commandError) Is(target error) bool { return e.skipped && target == ErrSkipped }
func (e *commandError) Unwrap() error        { return e.cause }

func (n *node) failed() bool { return n.special && (n.err != nil || n.cause != nil) }

func (n *node) skip(cause *fault) { n.more().cause, n.skipped, n.plain = cause, true, false }

// obstacle returns the failure that keeps n from starting, if there is one.
func (s *scheduler) obstacle(n *node) *fault {
	if s.closer.aborted != nil && n.isCommand() {
		return s.closer.aborted
	}
	return s.spoiler(n)
}

// spoiler returns the failure of an event that n names or of data that it needs.
func (s *scheduler) spoiler(n *node) *fault {
	if c := n.handler.Command(); !c.Plain() { // not the command that replaces it in a replay
		for _, after := range c.After {
			if f := faultOf(after); f != nil {
				return f
			}
		}
	}
	if s.irregular == 0 || n.kind == kindReplay {
		return nil
	}
	return markOn(n)
}

// fail records that n has failed or was skipped. Afterwards n.cause is its fault,
// and n.err the error that its event gives.
func (s *scheduler) fail(n *node) {
	if n.kind == kindReplay && n.touched {
		return // one of its steps has been through here
	}
	f, named := n.cause, &commandError{name: n.cmd.Label(), site: n.site, cause: n.err}
	if n.err != nil {
		f = &fault{err: named}
	} else {
		f = f.current(n)
		named.cause, named.skipped = f.err, n.skipped
	}
	n.cause, n.err = f, named
	s.addMarks(n)
	s.failures.add(f, n.owner().queue, named)
}

// current returns the fault to stop n with. Once the program has been told of one,
// a further command that it stops is news.
func (f *fault) current(n *node) *fault {
	switch {
	case !f.knownTo(n):
		return f
	case f.again == nil || f.again.knownTo(n):
		f.again = &fault{err: f.err}
	}
	return f.again
}

func (fs *failures) add(f *fault, q *queue, err error) {
	if slices.Contains(f.queues, q) || q.closed && len(f.queues) > 0 {
		return // a closed queue has no Wait to tell
	}
	f.queues = append(slices.DeleteFunc(f.queues, func(q *queue) bool { return q.closed }), q)
	if len(fs.reports) == maxReports {
		fs.reports = slices.DeleteFunc(fs.reports, func(r report) bool { return r.fault.told() != 0 })
	}
	if len(fs.reports) < maxReports {
		fs.reports = append(fs.reports, report{f, q, err})
		return
	}
	if q.excess == nil {
		q.excess = new(excess)
	}
	if q.excess.count++; f.excess == nil {
		f.excess = q.excess
	}
}

// bequeath leaves the excess of a queue that is going to the graph.
func (s *scheduler) bequeath(q *queue) {
	if q.excess == nil {
		return
	}
	if s.internal.excess == nil {
		s.internal.excess = new(excess)
	}
	s.internal.excess.count += q.excess.count
	q.excess.heir, q.excess = s.internal.excess, nil
}

// report returns the failures of a queue's commands, and forgets them. For a nil
// queue it returns each failure that nobody has been told of, once.
func (s *scheduler) report(q *queue) error {
	fs := &s.failures
	if q != nil && len(fs.reports) == 0 && q.excess == nil {
		return nil
	}
	var errs []error
	fs.reports = slices.DeleteFunc(fs.reports, func(r report) bool {
		if r.queue == q || q == nil && r.fault.told() == 0 {
			errs = append(errs, r.err)
			s.tell(r.fault)
		}
		return r.queue == q || q == nil
	})
	if q == nil {
		for other := range s.queues {
			s.bequeath(other)
		}
		q = s.internal
	}
	if e := q.excess; e != nil {
		if e.toldAt, q.excess = s.seq, nil; e.count > 0 {
			errs = append(errs, fmt.Errorf("%d more commands failed; their errors were not kept", e.count))
		}
	}
	return errors.Join(errs...)
}

// reportOne notes that the program has been given f through an event of q.
func (s *scheduler) reportOne(f *fault, q *queue) {
	fs := &s.failures
	fs.reports = slices.DeleteFunc(fs.reports, func(r report) bool { return r.fault == f && r.queue == q })
	if f.told() == 0 && f.excess != nil {
		f.excess.current().count--
	}
	s.tell(f)
}

func (s *scheduler) tell(f *fault) {
	if f.told() == 0 {
		f.toldAt = s.seq
	}
}
