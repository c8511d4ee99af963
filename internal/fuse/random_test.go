package fuse_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

var (
	firstSeed = flag.Uint64("fuse.seed", 0, "the first seed of the random recordings")
	seeds     = flag.Uint64("fuse.recordings", 150, "how many random recordings to run; a device that compiles them gets one in 75, and an interpreter one in 10")
)

func TestRandomRecordingsDoTheSameFusedAndUnfused(t *testing.T) {
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		sluicetest.LongOn(t, d)
		count, fusions := uint64(sluicetest.Rounds(d, int(*seeds))), 0
		if !runsGo(d) && !sluicetest.IsFake(d) {
			count /= 75
		}
		if testing.Short() {
			count /= 3
		}
		if sluicetest.Race() { // under which nothing is machine code, and a recording takes far longer
			count /= 5
		}
		for seed := *firstSeed; seed < *firstSeed+count; seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				var trace sluicetest.Text
				fused := runRandom(sluicetest.NewRig(t, d, graph.Trace(&trace)), seed)
				unfused := runRandom(sluicetest.NewRig(t, d), seed, queue.NoFusion())
				sluicetest.Same(t, "what was seen", fused, unfused)
				if sluicetest.IsCUDA(d) { // where a recording that is not traced also becomes graphs
					sluicetest.Same(t, "what was seen of graphs", runRandom(sluicetest.NewRig(t, d), seed), unfused)
				}
				fusions += min(strings.Count(trace.String(), "fused: "), 1)
			})
		}
		if fusions < int(count)/2 {
			t.Errorf("only %d of %d recordings fused anything", fusions, count)
		}
	})
}

// A world is the buffers of a random recording, and the numbers that choose its steps.
type world struct {
	*sluicetest.Rig
	*rand.Rand
	width, n int
	buffers  []*Floats // the first few are longer than the range, and the last few will be closed
	results  *Floats
	good     *sluicetest.Ints // indices
	bad      *sluicetest.Ints // with one that is out of range
	failures int              // that steps may still be given
	recent   []*Floats
}

const long, kept, temporary = 2, 5, 3

// runRandom records and replays some steps, and returns all that the program can see of that.
func runRandom(r *sluicetest.Rig, seed uint64, options ...queue.Option) (seen []string) {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 1))}
	if w.IntN(4) == 0 {
		options = append(options, queue.InOrder())
	}
	w.Rig = r.Sibling(options...)
	w.populate()

	var steps []*event.Event
	var replacements []queue.Group
	recording := w.Record(func(r *sluicetest.Rig) {
		for i := range 2 + w.IntN(14) {
			step := w.step()
			group := sluicetest.Named(fmt.Sprint("step ", i), step(w.n, w.Float32()))
			if len(steps) > 0 && w.IntN(8) == 0 {
				group = sluicetest.After(steps[w.IntN(len(steps))], group)
			}
			if w.IntN(4) > 0 {
				r.Submit(group)
				continue
			}
			steps, replacements = append(steps, r.Event(group)), append(replacements, step(w.n-w.IntN(4)/3, w.Float32()))
		}
	})
	open, closeAt := w.buffers, w.IntN(4)/3
	for round := range 4 {
		if round == closeAt {
			for _, b := range open[kept:] {
				w.OK(b.Close())
			}
			open = open[:kept]
		}
		options, spare := w.rebinds()
		if len(steps) > 0 && w.IntN(3) == 0 {
			i := w.IntN(len(steps))
			options = append(options, queue.Replace(steps[i], replacements[i]))
		}
		replay, err := w.Queue.SubmitEvent(recording.Replay(options...))
		if seen = append(seen, fmt.Sprint(err)); err != nil {
			continue
		}
		w.Receives(replay.Done())
		replay.Release()
		visible := append(slices.Clone(open), w.results, spare)
		seen = append(seen, w.look(visible)...)
		err = w.Wait()
		if seen = append(seen, tidy(err)...); err != nil && !w.OnHost() {
			break // whether a skipped command had reached the driver is a matter of timing
		}
		seen = append(seen, w.look(visible)...)
	}
	return seen
}

func (w *world) populate() {
	w.width = []int{1, 3, 16, 67, 300}[w.IntN(5)]
	if w.n = w.width * []int{1, 2, 31, 250}[w.IntN(4)]; sluicetest.IsFake(w.Queue.Device()) {
		w.n = min(w.n, 5*w.width)
	}
	for i := range kept + temporary {
		switch {
		case i < long:
			w.buffers = append(w.buffers, w.floats(2*w.n+1))
		case i < kept:
			w.buffers = append(w.buffers, w.floats(w.n))
		default:
			w.buffers = append(w.buffers, buffer.New[float32](w.Graph, w.n))
		}
	}
	indices := sluicetest.Count(w.n)
	slices.Reverse(indices)
	w.results, w.good = w.floats(8), w.Ints(indices...)
	indices[w.IntN(w.n)] = -1
	if w.bad, w.failures = w.Ints(indices...), w.IntN(3); !w.OnHost() {
		w.failures = min(w.failures, 1) // a second might run and fail, or might be skipped
	}
}

func (w *world) floats(n int) *Floats {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(w.NormFloat64())
	}
	return buffer.Clone(w.Graph, values)
}

// view returns n elements of the i-th buffer. Those of a long one may overlap other views.
func (w *world) view(i int) *Floats {
	if i >= long {
		return w.buffers[i]
	}
	lo := []int{0, 0, 0, 1, w.n, w.n + 1}[w.IntN(6)]
	return w.buffers[i].Slice(lo, lo+w.n)
}

// step returns a random step, given a range that may be shorter than its buffers and a number.
// It mostly reads what the last few wrote.
func (w *world) step() func(n int, a float32) queue.Group {
	order := w.Perm(len(w.buffers))
	x, other := w.view(order[0]), w.view(order[1])
	y := w.view(order[2])
	if len(w.recent) > 0 && w.IntN(5) > 0 {
		x = w.recent[max(len(w.recent)-1-w.IntN(3)/2, 0)]
		y = w.buffers[long+w.IntN(len(w.buffers)-long)]
		other = w.buffers[long+w.IntN(kept-long)]
	}
	result := func(n int) *Floats { return w.results.Slice(1, 1+n) }
	first, kind := w.results.Slice(0, 1), w.IntN(22)
	if x == y && kind >= 14 { // these would race with themselves
		kind = 0
	}
	inPlace := func(step func(int, float32) queue.Group) func(int, float32) queue.Group {
		w.recent[len(w.recent)-1] = x
		return step
	}
	switch w.recent = append(w.recent, y); kind {
	case 0, 1, 2:
		return func(_ int, a float32) queue.Group { return Affine(w.n, a, 0.5, x, y) }
	case 3:
		return inPlace(func(n int, a float32) queue.Group { return Scale(n, a, x) })
	case 4, 5:
		return func(n int, _ float32) queue.Group { return Add(n, x, other, y) }
	case 6:
		return func(n int, _ float32) queue.Group { return Wave(n, x, y) }
	case 7:
		return func(n int, _ float32) queue.Group { return KeepPositive(n, x, y) }
	case 8:
		return inPlace(func(n int, a float32) queue.Group { return Smooth(n, int(6*a), x) })
	case 9:
		return inPlace(func(n int, _ float32) queue.Group { return Offset(n, first, x) })
	case 10:
		return inPlace(func(n int, _ float32) queue.Group { return Total(n, x, first, reduction.Accumulate()) })
	case 11:
		return inPlace(func(n int, _ float32) queue.Group { return Moments(n, x, result(1), first) })
	case 12:
		return inPlace(func(n int, _ float32) queue.Group { return Halve(n, x, result(4), first) })
	case 13:
		return inPlace(func(int, float32) queue.Group { return reduction.Sum(x, first) })
	case 14:
		return inPlace(func(int, float32) queue.Group { return reduction.Dot(x, other, result(1)) })
	case 15:
		return func(int, float32) queue.Group { return Slope(w.n, x, y) }
	case 16:
		return func(int, float32) queue.Group { return Shade(w.width, w.n/w.width, w.width, x, w.image(y)) }
	case 17:
		return func(int, float32) queue.Group { return Unshade(w.width, w.n/w.width, w.width, w.image(x), y) }
	case 18:
		return func(int, float32) queue.Group { return buffer.Copy(y, x) }
	}
	at, fails := w.good, w.failures > 0 && w.IntN(2) == 0
	if fails {
		at, w.failures = w.bad, w.failures-1
	}
	if fails && kind == 19 {
		return func(int, float32) queue.Group { return spoil(y) }
	}
	return func(int, float32) queue.Group { return Gather(w.n, at, x, y) }
}

func (w *world) image(b *Floats) *buffer.Image[float32] {
	return buffer.ImageOver(b, w.width, w.n/w.width, w.width)
}

// rebinds may swap two buffers, make one stand for two, or put a spare in the place of any.
func (w *world) rebinds() (options []queue.ReplayOption, spare *Floats) {
	a, b, spare := w.buffers[long], w.buffers[long+1], w.floats(w.n)
	switch w.IntN(8) {
	case 0:
		options = append(options, buffer.Rebind(a, b), buffer.Rebind(b, a))
	case 1:
		options = append(options, buffer.Rebind(w.buffers[kept], a))
	case 2, 3:
		options = append(options, buffer.Rebind(w.buffers[long+w.IntN(len(w.buffers)-long)], spare))
	}
	return options, spare
}

// look describes the bits of each buffer, or says that it is marked.
func (w *world) look(buffers []*Floats) (seen []string) {
	for i, b := range buffers {
		values, err := b.Load(w.Ctx)
		var digest uint64
		for _, x := range values {
			if !math.IsNaN(float64(x)) {
				digest += uint64(math.Float32bits(x)) + 1
			}
			digest *= 1099511628211
		}
		seen = append(seen, fmt.Sprintf("buffer %d: %x, marked: %t", i, digest, err != nil))
	}
	return seen
}

// skipped matches the report of a command that an earlier replay's failure has stopped. Which of
// several is the first to be stopped is a matter of timing.
var skipped = regexp.MustCompile(`(?m)^command .* skipped: .*$`)

// tidy returns the failures in an error, in order.
func tidy(err error) []string {
	lines := strings.Split(skipped.ReplaceAllString(fmt.Sprint(err), "skipped"), "\n")
	slices.Sort(lines)
	return slices.Compact(lines)
}
