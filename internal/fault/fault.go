// Package fault keeps track of failures: which data they have spoiled, and who has yet to
// be told of them. None of it is touched by a command that succeeds on sound data, but for
// one atomic load.
package fault

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"go.uber.org/atomic"
)

// An Epoch is a time in the life of a ledger. It advances whenever the program is told of a
// failure, so a command's epoch says which failures its submitter knew of.
type Epoch uint64

// A Fault is one failure, shared by all the commands that it stops.
type Fault struct {
	Err error

	// The ledger's lock guards these.
	told     Epoch                 // or zero
	accounts map[*Account]struct{} // those that have it to report, or had
	pruned   int                   // their number when the closed ones were last removed
	excess   *excess               // if there was no room to report it by itself
	again    *Fault                // the same failure, for commands submitted in spite of it
}

// New returns a fault that nobody has been told of.
func New(err error) *Fault { return &Fault{Err: err} }

// maxReports bounds the failures that are kept for a wait to return.
const maxReports = 32

// A Ledger holds the failures that a program has yet to be told of. The zero Ledger is
// empty, and is safe for concurrent use.
type Ledger struct {
	epoch atomic.Uint64 // changes under mu

	mu       sync.Mutex // guards the rest, and all faults and accounts
	reports  []report
	overflow map[*Account]struct{} // the open accounts that have an excess
	orphans  *excess               // that of closed accounts
}

// An Account is one queue's part of a ledger.
type Account struct {
	// Private is set before the first use. Until it is closed, such an account keeps its failures from
	// [Ledger.ReportAll], and has room of its own for them.
	Private bool

	reports []report    // while it is private
	owed    atomic.Bool // it may have something to report
	excess  *excess
	closed  bool
}

func (a *Account) private() bool { return a.Private && !a.closed }

// reportsLocked returns the list that has an account's reports.
func (l *Ledger) reportsLocked(a *Account) *[]report {
	if a.private() {
		return &a.reports
	}
	return &l.reports
}

// A report is the first command of an account that a fault stopped.
type report struct {
	fault   *Fault
	account *Account
	err     error
}

// An excess counts failures beyond maxReports.
type excess struct {
	count int
	told  Epoch
	heir  *excess // the ledger's own, once that has taken it over
}

func (e *excess) current() *excess { return cmp.Or(e.heir, e) }

// Epoch returns the present one.
func (l *Ledger) Epoch() Epoch { return Epoch(l.epoch.Load()) }

func (f *Fault) toldLocked() Epoch {
	if f.told == 0 && f.excess != nil {
		return f.excess.current().told
	}
	return f.told
}

func (f *Fault) knownLocked(at Epoch) bool { return f.toldLocked() != 0 && f.toldLocked() <= at }

// Known reports whether the program had been told of a fault by some epoch.
func (l *Ledger) Known(f *Fault, at Epoch) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return f.knownLocked(at)
}

// Renew returns the fault with which f stops a command of some epoch. Once the program has
// been told of f, a further command that it stops is news.
func (l *Ledger) Renew(f *Fault, at Epoch) *Fault {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !f.knownLocked(at) {
		return f
	}
	if f.again == nil || f.again.knownLocked(at) {
		f.again = New(f.Err)
	}
	return f.again
}

// Add notes that a fault has stopped a command of an account, with an error. Only the first
// such command is reported.
func (l *Ledger) Add(f *Fault, a *Account, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, known := f.accounts[a]; known || a.closed && f.accounts != nil {
		return // a closed account has no wait of its own
	}
	if f.accounts == nil {
		f.accounts = map[*Account]struct{}{}
	} else if len(f.accounts) > 2*f.pruned {
		maps.DeleteFunc(f.accounts, func(a *Account, _ struct{}) bool { return a.closed })
		f.pruned = len(f.accounts)
	}
	f.accounts[a] = struct{}{}
	a.owed.Store(true)
	l.keepLocked(report{f, a, err})
}

func (l *Ledger) keepLocked(r report) {
	reports := l.reportsLocked(r.account)
	if len(*reports) == maxReports {
		*reports = slices.DeleteFunc(*reports, func(r report) bool { return r.fault.toldLocked() != 0 })
	}
	if len(*reports) < maxReports {
		*reports = append(*reports, r)
		return
	}
	e := l.excessLocked(r.account)
	e.count++
	r.fault.excess = cmp.Or(r.fault.excess, e)
}

// Note is Add for an error that stops no command. It leaves out one that the account has
// yet to report.
func (l *Ledger) Note(a *Account, err error) {
	l.mu.Lock()
	repeated := slices.ContainsFunc(*l.reportsLocked(a), func(r report) bool { return r.account == a && r.err == err }) //nolint:errorlint // the very same
	l.mu.Unlock()
	if !repeated {
		l.Add(New(err), a, err)
	}
}

// excessLocked returns the excess that counts an account's failures.
func (l *Ledger) excessLocked(a *Account) *excess {
	if a.closed {
		l.orphans = cmp.Or(l.orphans, new(excess))
		return l.orphans
	}
	if a.private() {
		a.excess = cmp.Or(a.excess, new(excess))
	} else if a.excess == nil {
		if l.overflow == nil {
			l.overflow = map[*Account]struct{}{}
		}
		a.excess, l.overflow[a] = new(excess), struct{}{}
	}
	return a.excess
}

// Close leaves an account's failures to [Ledger.ReportAll].
func (l *Ledger) Close(a *Account) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a.closed = true
	l.adoptLocked(a)
	for _, r := range a.reports {
		if r.fault.toldLocked() == 0 {
			l.keepLocked(r)
		}
	}
	a.reports = nil
}

func (l *Ledger) adoptLocked(a *Account) {
	if a.excess != nil {
		l.orphans = cmp.Or(l.orphans, new(excess))
		l.orphans.count += a.excess.count
		a.excess.heir, a.excess = l.orphans, nil
		delete(l.overflow, a)
	}
}

// Report returns the failures of an account, and forgets them.
func (l *Ledger) Report(a *Account) error {
	if !a.owed.Load() {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	a.owed.Store(false)
	var errs []error
	reports := l.reportsLocked(a)
	for _, r := range *reports {
		if r.account == a {
			errs = append(errs, r.err)
			l.tellLocked(r.fault)
		}
	}
	*reports = slices.DeleteFunc(*reports, func(r report) bool { return r.account == a })
	errs = append(errs, l.reportExcessLocked(a.excess))
	a.excess = nil
	delete(l.overflow, a)
	return errors.Join(errs...)
}

// ReportAll returns each failure that nobody has been told of, and forgets them all.
func (l *Ledger) ReportAll() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var errs []error
	for _, r := range l.reports {
		if r.fault.toldLocked() == 0 {
			errs = append(errs, r.err)
			l.tellLocked(r.fault)
		}
	}
	for a := range l.overflow {
		l.adoptLocked(a)
	}
	errs = append(errs, l.reportExcessLocked(l.orphans))
	l.reports, l.overflow, l.orphans = nil, nil, nil
	return errors.Join(errs...)
}

func (l *Ledger) reportExcessLocked(e *excess) error {
	if e == nil {
		return nil
	}
	if e.told = Epoch(l.epoch.Inc()); e.count <= 0 {
		return nil
	}
	return fmt.Errorf("%d more commands failed; their errors were not kept", e.count)
}

// Heard notes that the program has been given a fault through an event of an account.
func (l *Ledger) Heard(f *Fault, a *Account) {
	l.mu.Lock()
	defer l.mu.Unlock()
	reports := l.reportsLocked(a)
	*reports = slices.DeleteFunc(*reports, func(r report) bool { return r.fault == f && r.account == a })
	if f.toldLocked() == 0 && f.excess != nil {
		f.excess.current().count--
	}
	l.tellLocked(f)
}

func (l *Ledger) tellLocked(f *Fault) {
	if f.toldLocked() == 0 {
		f.told = Epoch(l.epoch.Inc())
	}
}
