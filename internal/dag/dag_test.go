package dag

import (
	"context"
	"fmt"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"go.uber.org/atomic"
)

type vertex = Vertex[int]

// vertices returns n vertices, whose nodes are their indices.
func vertices(n int) []*vertex {
	vs := make([]*vertex, n)
	for i := range vs {
		vs[i] = new(vertex)
		vs[i].Init(i)
	}
	return vs
}

// follow gives v its dependencies and arms it.
func follow(v *vertex, sources ...*vertex) (ready bool) {
	for _, source := range sources {
		v.Follow(source.Ref())
	}
	return v.Arm()
}

func chain(n int) []*vertex {
	vs := vertices(n)
	for i := 1; i < n; i++ {
		follow(vs[i], vs[i-1])
	}
	return vs
}

func ignore(int) {}

func complete(v *vertex) (ready []int) {
	v.Close(func(n int) { ready = append(ready, n) })
	return ready
}

func enqueue(v *vertex) (ready []int) {
	v.Enqueue(func(n int) { ready = append(ready, n) })
	return ready
}

func sweep(root Ref[int]) (freed []int) {
	Sweep(root, func(n int) { freed = append(freed, n) })
	return freed
}

func upTo(lo, hi int) (nodes []int) {
	for n := lo; n < hi; n++ {
		nodes = append(nodes, n)
	}
	return nodes
}

func wantNodes(t *testing.T, what string, got []int, want ...int) {
	t.Helper()
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func must(t *testing.T, holds bool, rule string) {
	t.Helper()
	if !holds {
		t.Fatal("it is not so that " + rule)
	}
}

func TestWhicheverStepComesLastOwnsTheVertex(t *testing.T) {
	// The successor follows a source (f), is armed (a) and is signalled (s). The source closes (c).
	for order, want := range map[string]string{
		"facs": "s", "fasc": "c", "fcas": "s", "fcsa": "a", "fsac": "c", "fsca": "a", "cfas": "s", "scfa": "a",
	} {
		vs, owners := vertices(2), ""
		source := vs[0].Ref()
		vs[1].Expect(1)
		steps := map[rune]func() bool{
			'f': func() bool { vs[1].Follow(source); return false },
			'a': vs[1].Arm,
			's': vs[1].Signal,
			'c': func() bool { return len(complete(vs[0])) > 0 },
		}
		for _, step := range order {
			if steps[step]() {
				owners += string(step)
			}
		}
		if owners != want {
			t.Errorf("in the order %s the owners are %q, want %q", order, owners, want)
		}
	}
}

func TestEachGenerationReadiesItsOwnSuccessors(t *testing.T) {
	vs := vertices(2*maxReused + 1)
	for _, n := range []int{1, 3, 4, 20, 2, 5, 2 * maxReused, 0, 4} {
		for _, v := range vs[1 : n+1] {
			must(t, !follow(v, vs[0]) && v.Waiting(), "a successor waits")
		}
		wantNodes(t, "ready", complete(vs[0]), upTo(1, n+1)...)
	}
}

func TestAVertexWaitsForAllItsSourcesHoweverOftenItFollowsThem(t *testing.T) {
	vs := vertices(2*maxReused + 1)
	for _, n := range []int{1, 3, 4, 2 * maxReused, 2} {
		sources := vs[1 : n+1]
		follow(vs[0], slices.Concat(sources, sources)...)
		for _, source := range sources[1:] {
			wantNodes(t, "ready too soon", complete(source))
		}
		wantNodes(t, "ready", complete(sources[0]), 0)
		complete(vs[0])
		must(t, len(vs[0].Predecessors()) == 0, "a complete vertex forgets its predecessors")
	}
}

func TestAnEdgeThatIsRepeatedAtOnceIsMadeOnce(t *testing.T) {
	vs := vertices(3)
	follow(vs[2], vs[0], vs[1], vs[0])
	var got []int
	vs[0].Ref().Successors(func(n, unmet int) { got = append(got, n, unmet) })
	must(t, slices.Equal(got, []int{2, 2}), "vertex 2 is listed once, with two dependencies")
}

func TestDetachDropsEveryEdge(t *testing.T) {
	vs := vertices(6)
	for _, v := range vs[1:] {
		v.Follow(vs[0].Ref())
	}
	for _, v := range vs {
		v.Detach()
		must(t, len(v.Predecessors()) == 0 && v.Arm(), "a detached vertex follows nothing")
	}
	vs[0].Ref().Successors(func(n, _ int) { t.Errorf("vertex %d is still a successor", n) })
}

func TestEdgesAddedWhileTheirSourcesCompleteLeaveOneOwner(t *testing.T) {
	const sources, successors = 3, 6
	vs := vertices(sources + successors)
	for round := range 2000 {
		var owners [sources + successors]atomic.Int32
		var results [sources]int // are plain, so that the race detector checks the ordering too
		own := func(n int) {
			if owners[n].Inc(); slices.Min(results[:]) == 0 {
				t.Errorf("round %d: vertex %d is ready too soon", round, n)
			}
		}
		refs := []Ref[int]{vs[0].Ref(), vs[1].Ref(), vs[2].Ref()}
		var group sync.WaitGroup
		for n, v := range vs {
			group.Go(func() {
				if n < sources {
					for range (round >> (2 * n)) % 4 {
						runtime.Gosched()
					}
					results[n] = 1
					v.Close(own)
					return
				}
				for _, r := range refs {
					v.Follow(r)
					runtime.Gosched()
				}
				if v.Arm() {
					own(n)
				}
			})
		}
		group.Wait()
		for n := sources; n < len(vs); n++ {
			if got := owners[n].Load(); got != 1 {
				t.Fatalf("round %d: vertex %d has %d owners", round, n, got)
			}
			complete(vs[n])
		}
	}
}

func TestAStaleRefIsCompleteWhateverItsVertexDoesNext(t *testing.T) {
	vs := vertices(4)
	stale := vs[0].Ref()
	must(t, !stale.Done() && !stale.Gone() && stale.Inspect(ignore), "a fresh Ref is incomplete")
	complete(vs[0])
	follow(vs[0], vs[1])
	follow(vs[2], vs[0])
	for name, r := range map[string]Ref[int]{"stale": stale, "zero": {}} {
		t.Run(name, func(t *testing.T) {
			must(t, r.Done() && r.Gone(), "it is done and gone")
			must(t, !r.Inspect(func(int) { t.Error("it was inspected") }), "Inspect finds it complete")
			must(t, r.Wait(NewBell(), nil) && isClosed(r.Chan()), "nobody waits for it")
			must(t, r.Blocker() == r, "nothing blocks it")
			r.Successors(func(n, _ int) { t.Errorf("it has the successor %d", n) })
			for _, vs[3].Keep = range []bool{false, true} {
				vs[3].Follow(r)
				vs[3].Await([]Ref[int]{r})
				must(t, vs[3].Arm(), "it holds nothing up")
			}
		})
	}
}

func TestAPeerNamesTheSameGeneration(t *testing.T) {
	vs := vertices(2)
	complete(vs[0])
	complete(vs[1])
	peer := vs[0].Ref().Peer(vs[1])
	complete(vs[0])
	must(t, !peer.Done(), "a peer completes by itself")
	complete(vs[1])
	must(t, peer.Done(), "a peer completes with its vertex")
}

func TestEnqueueMeetsOnlyTheEdgesToItsOwnDevice(t *testing.T) {
	for _, early := range []bool{true, false} {
		t.Run(fmt.Sprint("followed before Enqueue: ", early), func(t *testing.T) {
			vs := vertices(16)
			for n, v := range vs {
				v.Device = []uint8{1, 2, 0}[n%3]
			}
			var met []int
			if !early {
				enqueue(vs[0])
			}
			for n := 1; n < len(vs); n++ {
				if follow(vs[n], vs[0]) {
					met = append(met, n)
				}
			}
			if early {
				met = enqueue(vs[0])
			}
			wantNodes(t, "met by Enqueue", met, 3, 6, 9, 12, 15)
			wantNodes(t, "met by Close", complete(vs[0]), 1, 2, 4, 5, 7, 8, 10, 11, 13, 14)
			must(t, !follow(vs[3], vs[0]), "the next generation is not enqueued")
		})
	}
}

func TestEnqueueDropsPredecessorsUnlessTheVertexIsKept(t *testing.T) {
	for keep, want := range map[bool]int{false: 0, true: 1} {
		vs := vertices(2)
		vs[0].Device, vs[1].Device, vs[1].Keep = 1, 1, keep
		follow(vs[1], vs[0])
		wantNodes(t, "ready", enqueue(vs[0]), 1)
		enqueue(vs[1])
		if got := len(vs[1].Predecessors()); got != want {
			t.Errorf("with Keep %v there are %d predecessors, want %d", keep, got, want)
		}
	}
}

func TestAwaitWaitsForCompletionOnTheSameDeviceToo(t *testing.T) {
	vs := vertices(2)
	vs[0].Device, vs[1].Device = 1, 1
	enqueue(vs[0])
	must(t, follow(vs[1], vs[0]), "following is met")
	vs[1].Await(vs[1].Predecessors())
	must(t, !vs[1].Arm(), "awaiting is not")
	wantNodes(t, "ready", complete(vs[0]), 1)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// A waiter is a goroutine in Wait, in a synctest bubble.
type waiter struct {
	cancel func()
	state  atomic.String
}

func startWaiter(r Ref[int], b *Bell) *waiter {
	ctx, cancel := context.WithCancel(context.Background())
	w := &waiter{cancel: cancel}
	w.state.Store("waiting")
	go func() { w.state.Store(either(r.Wait(b, ctx.Done()), "done", "cancelled")) }()
	synctest.Wait()
	return w
}

func (w *waiter) is(t *testing.T, want string) {
	t.Helper()
	if synctest.Wait(); w.state.Load() != want {
		t.Fatalf("the waiter is %s, want %s", w.state.Load(), want)
	}
}

func TestCancellingOneWaiterLeavesTheOthersToBeWoken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, bells := vertices(1)[0], []*Bell{NewBell(), NewBell(), NewBell()}
		for _, cancelled := range []int{0, 1, 2, 0} {
			var waiters []*waiter
			for _, b := range bells {
				waiters = append(waiters, startWaiter(v.Ref(), b))
			}
			c := v.Ref().Chan()
			waiters[cancelled].cancel()
			for i, w := range waiters {
				w.is(t, either(i == cancelled, "cancelled", "waiting"))
			}
			must(t, !isClosed(c), "the channel is open until Close")
			must(t, v.Close(ignore) && isClosed(c), "Close wakes the waiters")
			for i, w := range waiters {
				w.is(t, either(i == cancelled, "cancelled", "done"))
			}
		}
	})
}

func TestABellIsNotRungByAVertexThatItHasLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		vs, bell := vertices(2), NewBell()
		w := startWaiter(vs[0].Ref(), bell)
		w.cancel()
		w.is(t, "cancelled")
		w = startWaiter(vs[1].Ref(), bell)
		must(t, !vs[0].Close(ignore), "Close has nobody to wake")
		w.is(t, "waiting")
		complete(vs[1])
		w.is(t, "done")
	})
}

func TestAWaitCancelledDuringCloseSucceedsAndLeavesItsBellSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		vs, bell := chain(2), NewBell()
		w := startWaiter(vs[0].Ref(), bell)
		// Close readies its successors after it completes the vertex, and before it rings.
		vs[0].Close(func(int) { w.cancel(); synctest.Wait() })
		w.is(t, "done")
		w = startWaiter(vs[1].Ref(), bell)
		w.is(t, "waiting")
		complete(vs[1])
		w.is(t, "done")
	})
}

func TestAWaitWithNoCancellationEndsOnlyWithItsVertex(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, bell := vertices(1)[0], NewBell()
		for range 1000 {
			r := v.Ref()
			var closer sync.WaitGroup
			closer.Go(func() { complete(v) })
			must(t, r.Wait(bell, nil) && r.Done(), "Wait returns when the vertex is complete")
			closer.Wait()
		}
	})
}

func TestTheBlockerMovesOnAsVerticesComplete(t *testing.T) {
	vs := vertices(5)
	follow(vs[1], vs[0])
	follow(vs[3], vs[1], vs[2])
	follow(vs[4], vs[3])
	last := vs[4].Ref()
	for n, v := range vs {
		if got := last.Blocker(); got != v.Ref() {
			t.Fatalf("the blocker is not vertex %d, but generation %d of vertex %d", n, got.generation, got.vertex.node)
		}
		complete(v)
	}
}

func TestAskingAboutEachVertexOfAChainTakesLogarithmicWork(t *testing.T) {
	const n = 1000
	backwards := upTo(0, n)
	slices.Reverse(backwards)
	for name, order := range map[string][]int{
		"forwards": upTo(0, n), "backwards": backwards, "the last each time": slices.Repeat([]int{n - 1}, n),
	} {
		vs, steps := chain(n), 0
		for _, i := range order {
			// This is the walk that Blocker is about to make.
			for r := vs[i].Ref(); r.vertex != nil; r = r.upstream() {
				steps++
			}
			must(t, vs[i].Ref().Blocker() == vs[0].Ref(), "the head blocks the chain")
		}
		if steps > n*bits.Len(n) {
			t.Errorf("%s: %d questions took %d steps", name, n, steps)
		}
	}
}

// ladder returns kept vertices that each follow the two before, so that the paths are too
// many to walk. The first few of them are complete.
func ladder(n, completed int) (vs []*vertex, refs []Ref[int]) {
	vs = vertices(n)
	for i, v := range vs {
		v.Keep, refs = true, append(refs, v.Ref())
		follow(v, vs[max(i-2, 0):i]...)
	}
	for _, v := range vs[:completed] {
		complete(v)
	}
	return vs, refs
}

func TestSweepFreesEachCompleteAncestorOnce(t *testing.T) {
	vs, refs := ladder(200, 100)
	must(t, refs[9].Done() && !refs[9].Gone(), "a kept vertex stays until it is swept")
	wantNodes(t, "from a complete vertex", sweep(refs[9]), upTo(0, 10)...)
	must(t, refs[9].Gone() && !refs[10].Gone(), "only what was swept is gone")
	wantNodes(t, "from an incomplete vertex", sweep(refs[199]))
	wantNodes(t, "as far as the last sweep", sweep(refs[99]), upTo(10, 100)...)
	wantNodes(t, "again", sweep(refs[99]))
	for _, v := range vs[100:] {
		complete(v)
	}
	wantNodes(t, "when all are complete", sweep(refs[199]), upTo(100, 200)...)
}

func TestSweepReachesWhatWasCompleteBeforeItWasFollowed(t *testing.T) {
	vs, refs := ladder(1, 1)
	late := new(vertex)
	late.Init(1)
	late.Keep = true
	late.Follow(refs[0])
	must(t, late.Arm(), "a complete vertex holds nothing up")
	root := late.Ref()
	complete(late)
	wantNodes(t, "freed", sweep(root), 0, 1)

	again := vs[0].Ref()
	complete(vs[0])
	wantNodes(t, "freed through a stale Ref", sweep(refs[0]))
	wantNodes(t, "freed in its next generation", sweep(again), 0)
}

func TestSweepsThatOverlapCompletionShareOutTheVertices(t *testing.T) {
	const n = 300
	vs, refs := ladder(n, 0)
	var freed [4][]int
	var group sync.WaitGroup
	for i := range freed {
		group.Go(func() {
			for _, r := range refs {
				<-r.Chan()
				freed[i] = append(freed[i], sweep(r)...)
			}
		})
	}
	for _, v := range vs {
		complete(v)
		runtime.Gosched()
	}
	group.Wait()
	wantNodes(t, "freed", slices.Concat(freed[:]...), upTo(0, n)...)
}
