package interleave

import (
	"slices"
	"testing"
)

type counter struct {
	total  int
	loaded [2]int
}

func racingAdders() (m Model[counter]) {
	for i, name := range []string{"a", "b"} {
		thread := Thread[counter]{Name: name}
		thread.Add("load", func(c *counter) string { c.loaded[i] = c.total; return Next })
		thread.Add("store", func(c *counter) string { c.total, c.loaded[i] = c.loaded[i]+1, 0; return Next })
		m.Threads = append(m.Threads, thread)
	}
	return m
}

func TestEachStateIsVisitedOnce(t *testing.T) {
	// There are nine pairs of positions. Three of them have two states, by whether both loaded zero.
	if states, violation := racingAdders().Explore(); states != 12 || violation != nil {
		t.Errorf("got %d states and %v, want 12 and no violation", states, violation)
	}
}

func TestALostUpdateIsFoundWithItsTrace(t *testing.T) {
	m := racingAdders()
	m.AtRest = []Rule[counter]{{"both count", func(c *counter) bool { return c.total == 2 }}}
	want := []string{"a: load", "b: load", "a: store", "b: store"}
	if _, got := m.Explore(); got == nil || !slices.Equal(got.Trace, want) {
		t.Errorf("got %v, want the trace %q", got, want)
	}
}

func TestOnlyADaemonMayStayBlocked(t *testing.T) {
	m := Model[int]{Threads: make([]Thread[int], 1)}
	m.Threads[0].Add("wait", func(*int) string { return Blocked })
	m.Refute(t, Ends)
	m.Threads[0].Daemon = true
	m.Verify(t)
}

func TestEveryAlternativeIsTried(t *testing.T) {
	m := Model[int]{Threads: make([]Thread[int], 1)}
	m.Threads[0].Add("choose", func(*int) string { return "choose" })
	m.Threads[0].Add("choose", func(n *int) string { *n = 1; return End })
	m.Always = []Rule[int]{{"it stays zero", func(n *int) bool { return *n == 0 }}}
	m.Refute(t, "it stays zero")
}
