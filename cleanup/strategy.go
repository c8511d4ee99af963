package cleanup

// A Strategy decides when a graph lets go of commands and what they own. It
// chooses only the moment: whatever it does, the graph frees nothing that is in
// use, and frees everything when it closes. Its methods are called from many
// goroutines, with no lock held.
type Strategy interface {
	// String returns the strategy's name.
	String() string
	// Eager reports whether a node leaves the graph once its command is
	// enqueued, and its scratch once the command completes. If not, both stay
	// until a [Collector.Sweep]. The graph asks once.
	Eager() bool
	// BeforeRelease is called when the program has given up something that a
	// device may be using: it has submitted a command that owns scratch or a
	// stream, or is closing a buffer.
	BeforeRelease(Collector)
	// AfterWait is called when a wait for a queue, an event or the graph ends.
	AfterWait(Collector)
}

// A Collector is what a graph lets a [Strategy] do.
type Collector interface {
	// Drain blocks until the work submitted so far is complete, or none of
	// the rest can proceed without the program's help. That is the work of
	// the queue concerned or, if there is none, of the whole graph.
	Drain()
	// Sweep walks the finished nodes and frees them and their scratch.
	Sweep()

	sealed() // so that methods can be added
}

// AfterEnqueue returns the default strategy, "after-enqueue". Each command is
// cleaned up as it passes, so nothing is ever walked or drained.
func AfterEnqueue() Strategy { return afterEnqueue{} }

type afterEnqueue struct{}

func (afterEnqueue) String() string          { return "after-enqueue" }
func (afterEnqueue) Eager() bool             { return true }
func (afterEnqueue) BeforeRelease(Collector) {}
func (afterEnqueue) AfterWait(Collector)     {}

// FinishedSubgraph returns the strategy "finished-subgraph", which keeps
// finished nodes until the next wait. Its walk visits no other node, and each
// of those once. Memory grows with the commands between two waits.
func FinishedSubgraph() Strategy { return finishedSubgraph{} }

type finishedSubgraph struct{}

func (finishedSubgraph) String() string          { return "finished-subgraph" }
func (finishedSubgraph) Eager() bool             { return false }
func (finishedSubgraph) BeforeRelease(Collector) {}
func (finishedSubgraph) AfterWait(c Collector)   { c.Sweep() }

// FinishBeforeRelease returns the strategy "finish-before-release", which
// drains the queue whenever there is something to release. Commands that own
// nothing drain nothing. It holds the least memory, and stalls the program.
func FinishBeforeRelease() Strategy { return finishBeforeRelease{} }

type finishBeforeRelease struct{}

func (finishBeforeRelease) String() string            { return "finish-before-release" }
func (finishBeforeRelease) Eager() bool               { return true }
func (finishBeforeRelease) BeforeRelease(c Collector) { c.Drain() }
func (finishBeforeRelease) AfterWait(Collector)       {}
