package fault

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
)

// fail adds a new fault whose error is some text.
func fail(l *Ledger, a *Account, text string) *Fault {
	f := New(errors.New(text))
	l.Add(f, a, f.Err)
	return f
}

// flood adds as many faults as a ledger keeps, and returns their errors.
func flood(l *Ledger, a *Account) (texts []string) {
	for i := range maxReports {
		texts = append(texts, fail(l, a, fmt.Sprint("failure ", i)).Err.Error())
	}
	return texts
}

func more(n int) string { return fmt.Sprintf("%d more commands failed; their errors were not kept", n) }

func tells(t *testing.T, err error, want ...string) {
	t.Helper()
	if (err == nil) != (len(want) == 0) || err != nil && err.Error() != strings.Join(want, "\n") {
		t.Errorf("told %q, want %q", fmt.Sprint(err), want)
	}
}

// ways are those in which a program can be told of a fault.
var ways = map[string]func(*Ledger, *Account, *Fault) error{
	"by its event": func(l *Ledger, a *Account, f *Fault) error { l.Heard(f, a); return f.Err },
	"by its queue": func(l *Ledger, a *Account, _ *Fault) error { return l.Report(a) },
	"by the graph": func(l *Ledger, _ *Account, _ *Fault) error { return l.ReportAll() },
}

func TestAFailureIsToldOnceAndKnownFromThenOn(t *testing.T) {
	for name, tell := range ways {
		t.Run(name, func(t *testing.T) {
			l, a := new(Ledger), new(Account)
			f := fail(l, a, "boom")
			before := l.Epoch()
			if l.Known(f, before) {
				t.Error("known before it was told")
			}
			if err := tell(l, a, f); !errors.Is(err, f.Err) {
				t.Errorf("told %v", err)
			}
			if then, now := l.Known(f, before), l.Known(f, l.Epoch()); then || !now {
				t.Errorf("known is %t in the earlier epoch, and %t in this one", then, now)
			}
			after := l.Epoch()
			tells(t, l.Report(a))
			tells(t, l.ReportAll())
			if l.Heard(f, a); l.Epoch() != after {
				t.Error("the epoch has advanced with no news")
			}
		})
	}
}

func TestAnAccountReportsItsOwnFailuresInOrder(t *testing.T) {
	l, a, b := new(Ledger), new(Account), new(Account)
	fail(l, a, "first")
	fail(l, b, "other")
	fail(l, a, "second")
	tells(t, l.Report(a), "first", "second")
	tells(t, l.ReportAll(), "other")
}

func TestEachAccountTellsOfTheFirstCommandThatAFaultStopped(t *testing.T) {
	l, a, b, c := new(Ledger), new(Account), new(Account), new(Account)
	f := fail(l, a, "cause")
	l.Add(f, a, errors.New("skipped in a"))
	l.Add(f, b, errors.New("skipped in b"))
	l.Add(f, b, errors.New("skipped in b again"))
	l.Add(f, c, errors.New("skipped in c"))
	tells(t, l.Report(a), "cause")
	tells(t, l.Report(b), "skipped in b")
	tells(t, l.ReportAll())
}

func TestTheGraphTellsOfAFaultOnceHoweverManyAccountsItStopped(t *testing.T) {
	l := new(Ledger)
	l.Add(fail(l, new(Account), "cause"), new(Account), errors.New("skipped"))
	tells(t, l.ReportAll(), "cause")
}

func TestAFaultIsNewsAgainForCommandsSubmittedInSpiteOfIt(t *testing.T) {
	l, a := new(Ledger), new(Account)
	f := fail(l, a, "boom")
	start, told := l.Epoch(), f
	tells(t, l.Report(a), "boom")
	for range 3 {
		if l.Renew(f, start) != f {
			t.Fatal("renewed for a command whose submitter did not know")
		}
		again := l.Renew(f, l.Epoch())
		if again == told || again == f || l.Renew(f, l.Epoch()) != again {
			t.Fatal("the commands of one epoch do not share one new fault")
		}
		l.Add(again, a, again.Err)
		tells(t, l.Report(a), "boom")
		told = again
	}
}

func TestARepeatedNoteIsLeftOutUntilItHasBeenReported(t *testing.T) {
	l, a, b, err := new(Ledger), new(Account), new(Account), errors.New("misuse")
	for range 2 {
		l.Note(a, err)
		l.Note(a, err)
		l.Note(b, err)
		tells(t, l.Report(a), "misuse")
		tells(t, l.Report(b), "misuse")
	}
}

func TestFailuresBeyondTheCapAreCountedForTheirAccounts(t *testing.T) {
	l, a, b := new(Ledger), new(Account), new(Account)
	kept := flood(l, a)
	ours, theirs := fail(l, a, "dropped"), fail(l, b, "dropped")
	fail(l, b, "dropped")
	tells(t, l.Report(a), append(kept, more(1))...)
	if !l.Known(ours, l.Epoch()) || l.Known(theirs, l.Epoch()) {
		t.Error("a count must tell of its own account's faults, and of no others")
	}
	fail(l, a, "kept")
	tells(t, l.ReportAll(), "kept", more(2))
	if !l.Known(theirs, l.Epoch()) {
		t.Error("a fault in the graph's count is not known")
	}
	tells(t, l.Report(b))
}

func TestAFailureThatWasHeardOfLeavesTheCount(t *testing.T) {
	l, a, b := new(Ledger), new(Account), new(Account)
	kept := flood(l, a)
	f := fail(l, a, "heard of twice")
	fail(l, a, "dropped")
	l.Heard(f, a)
	l.Heard(f, a)
	l.Heard(fail(l, b, "heard of"), b)
	tells(t, l.Report(b))
	tells(t, l.Report(a), append(kept, more(1))...)
}

func TestFaultsThatHaveBeenToldMakeRoomForNews(t *testing.T) {
	l, a, neglected := new(Ledger), new(Account), new(Account)
	for range 3 * maxReports {
		l.Add(fail(l, a, "cause"), neglected, errors.New("skipped"))
		tells(t, l.Report(a), "cause")
	}
	tells(t, l.ReportAll())
}

func TestTheFailuresOfClosedAccountsAreLeftToTheGraph(t *testing.T) {
	l, a := new(Ledger), new(Account)
	kept := flood(l, a)
	before := fail(l, a, "dropped")
	l.Close(a)
	after := fail(l, a, "dropped")
	tells(t, l.ReportAll(), append(kept, more(2))...)
	if !l.Known(before, l.Epoch()) || !l.Known(after, l.Epoch()) {
		t.Error("a fault that was counted is not known")
	}
	tells(t, l.ReportAll())
}

func TestAFaultTakesNoRoomForTheClosedAccountsThatItStops(t *testing.T) {
	l := new(Ledger)
	f := fail(l, new(Account), "cause")
	for range 2 * maxReports {
		closed := new(Account)
		l.Close(closed)
		l.Add(f, closed, errors.New("skipped"))
	}
	fail(l, new(Account), "news")
	tells(t, l.ReportAll(), "cause", "news")
}

func TestAccountsMayBeUsedAtOnce(t *testing.T) {
	l := new(Ledger)
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			a, text := new(Account), fmt.Sprint("queue ", i)
			for range 100 {
				fail(l, a, text)
				tells(t, l.Report(a), text)
			}
		})
	}
	group.Wait()
	tells(t, l.ReportAll())
}

func TestAPrivateAccountKeepsItsFailuresUntilItIsClosed(t *testing.T) {
	l, a, b := new(Ledger), &Account{Private: true}, &Account{Private: true}
	others := flood(l, new(Account))
	fail(l, a, "ours")
	kept := flood(l, b)
	fail(l, b, "dropped")
	tells(t, l.ReportAll(), others...)
	tells(t, l.Report(a), "ours")
	l.Close(a)
	l.Close(b)
	tells(t, l.ReportAll(), append(kept, more(1))...)
}
