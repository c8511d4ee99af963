package drivertest

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/raw"
)

// words returns n words of one value.
func words(n int, v uint32) []byte { return raw.Bytes(slices.Repeat([]uint32{v}, n)) }

func badSource(r *rig) {
	if r.info.RunsGo {
		r.Skip("nothing is compiled")
	}
	_, err := r.context.Build(strings.NewReplacer("+= k", "+= nowhere_declared", "bra $done", "bra nowhere_declared").Replace(sources[r.info.Dialect]))
	if !errors.Is(err, driver.ErrBuild) || !strings.Contains(err.Error(), "nowhere_declared") {
		r.Errorf("Build: %v", err)
	}
	if _, err := r.program.Kernel("absent"); err == nil || !strings.Contains(err.Error(), "absent") {
		r.Errorf("Kernel: %v", err)
	}
}

func kernelInfo(r *rig) {
	info := r.kernel("declared").Info()
	if info.MaxGroup < 8 || info.MaxGroup > r.info.MaxGroup {
		r.Errorf("MaxGroup is %d", info.MaxGroup)
	}
	// Some drivers report no local memory until the kernel has run.
	if !r.info.RunsGo && (info.RequiredGroup != [3]int{4, 2, 1} || info.LocalMemory != 0 && info.LocalMemory < 256) {
		r.Errorf("info is %+v", info)
	}
	if r.info.RunsGo || r.info.Dialect != driver.OpenCLC {
		if info.NumParams >= 0 || info.Params != nil {
			r.Errorf("parameters are known without OpenCL C: %+v", info)
		}
		return
	}
	want := []driver.Param{
		{Name: "out", Type: "float*", Space: driver.Global},
		{Name: "in", Type: "uint*", Space: driver.Global, ReadOnly: true},
		{Name: "c", Type: "float4*", Space: driver.Constant, ReadOnly: true},
		{Name: "l", Type: "int*", Space: driver.Local},
		{Name: "n", Type: "long", Space: driver.Private},
	}
	if info.NumParams != len(want) || !slices.Equal(info.Params, want) {
		r.Errorf("info is %+v", info)
	}
	r.needImages()
	image := driver.Param{Name: "image", Type: "image2d_t", Space: driver.Global, ReadOnly: true}
	if got := r.kernel("first_channel").Info().Params; len(got) != 2 || got[0] != image {
		r.Errorf("parameters are %+v", got)
	}
}

func launchesInOrder(r *rig) {
	const n = 4 * group
	k, x, y := r.kernel("add"), r.upload(words(n, 0)), r.upload(words(n, 0))
	for _, l := range []*driver.Launch{
		add(k, x, n, 1), add(k, x, n, 1), add(k, y, n, 1), add(k, nil, n, 1), add(k, y, n, 10), add(k, x, n, 100),
	} {
		r.launch(l)
		clear(l.Args[1].Value)
		clear(l.Args)
	}
	r.ok(r.lane.Copy(in(y, at(0, 0, 0)), in(x, at(0, 0, 0)), [3]int{4, 1, 1}))
	r.expect(x, words(n, 102))
	r.expect(y, append(words(1, 102), words(n-1, 11)...))
}

func launchAfterRealloc(r *rig) {
	k := r.kernel("add")
	for i := range uint32(20) {
		x, err := r.context.Alloc(4 * group) // likely at the last one's address
		r.ok(err)
		r.ok(r.lane.Fill(x, driver.Span{Hi: 4 * group}, words(1, i)))
		r.launch(add(k, x, group, 1))
		r.expect(x, words(group, i+1))
		r.ok(x.Release())
	}
}

func launchInGroups(r *rig) {
	before, want := make([]uint32, 8*4*3), make([]uint32, 8*4*3)
	for i := range before {
		before[i], want[i] = uint32(i), uint32(i^3)
	}
	x := r.upload(raw.Bytes(before))
	l := reverse(r.kernel("reverse"), x)
	if r.info.Dialect == driver.PTX { // which declares all its local memory
		l.Args = l.Args[:1]
	}
	r.launch(l)
	r.expect(x, raw.Bytes(want))
}

func refusedLaunch(r *rig) {
	if r.info.RunsGo {
		r.Skip("arguments are not checked")
	}
	k, x := r.kernel("add"), r.upload(words(group, 0))
	r.launch(add(k, x, group, 1))
	short, wide := add(k, x, group, 1), add(k, x, group, 1)
	short.Args, wide.Args[1].Value = short.Args[:1], make([]byte, 16)
	for _, l := range []*driver.Launch{short, wide, wide} {
		if f, err := r.lane.Launch(l, true); f != nil || err == nil || !strings.Contains(err.Error(), "add") {
			r.Fatalf("got %v, %v", f, err)
		}
	}
	r.launch(add(k, x, group, 1))
	r.expect(x, words(group, 2))
}

// expectTraps takes, for each trap in order, a tag that is also its code.
func (r *rig) expectTraps(got []driver.Trap, tags ...uint64) {
	r.Helper()
	if !slices.EqualFunc(got, tags, func(t driver.Trap, tag uint64) bool {
		if r.info.RunsGo {
			return t.Tag == tag && errors.Is(t.Err, trapCode(tag))
		}
		return t == driver.Trap{Tag: tag, Code: uint32(tag)}
	}) {
		r.Errorf("traps are %v, want tags and codes %v", got, tags)
	}
}

func trapsGoToNextFence(r *rig) {
	k, plain, x := r.kernel("fail"), r.kernel("add"), r.upload(words(group, 0))
	r.launch(fail(k, 1, 1))
	r.launch(fail(k, 2, 0))
	r.launch(fail(k, 3, 3))
	marked := r.fence(r.lane.Mark())
	empty := r.fence(r.lane.Mark())
	signalled := r.fence(r.lane.Launch(fail(k, 4, 4), true))
	r.launch(fail(k, 5, 5))
	r.expect(x, words(group, 0)) // a transfer is no fence
	behind := r.fence(r.lane.Launch(add(plain, x, group, 1), true))
	r.launch(fail(k, 6, 6))
	r.ok(r.lane.Flush())

	r.expectTraps(r.wait(marked), 1, 3)
	r.expectTraps(r.wait(empty))
	r.expectTraps(r.wait(signalled), 4)
	r.expectTraps(r.wait(behind), 5)
	for _, want := range [][]uint64{{6}, nil} {
		traps, err := r.lane.Finish()
		r.ok(err)
		r.expectTraps(traps, want...)
	}
}

// trapsInFlight makes enough launches that a driver must reuse its slots.
func trapsInFlight(r *rig) {
	const rounds, fences = 3, 36
	k, tag := r.kernel("fail"), uint64(0)
	for range rounds {
		var inFlight [fences]driver.Fence
		var want [fences][]uint64
		for i := range inFlight {
			for range driver.MaxUnfenced - i%2 {
				var code uint32
				if tag++; tag%61 == 0 {
					code, want[i] = uint32(tag), append(want[i], tag)
				}
				r.launch(fail(k, tag, code))
			}
			inFlight[i] = r.fence(r.lane.Mark())
			r.ok(r.lane.Flush())
		}
		for i, f := range inFlight {
			r.expectTraps(r.wait(f), want[i]...)
		}
	}
}

func afterOrdersLanes(r *rig) {
	const n, steps = 256 * group, 20
	lanes := [2]driver.Lane{r.lane, r.newLane(false)}
	k, x := r.kernel("add"), r.upload(words(2*n, 0))
	var fences []driver.Fence
	for i := range steps {
		lane := lanes[i%2]
		if i > 0 {
			r.ok(lane.After(fences[i-1]))
		}
		// Each step copies what the last one left, and adds to it.
		r.ok(lane.Copy(in(x, at(4*n, 0, 0)), in(x, at(0, 0, 0)), [3]int{4 * n, 1, 1}))
		fences = append(fences, r.fence(lane.Launch(add(k, x, n, 1), true)))
		r.ok(lane.Flush())
	}
	for _, f := range fences {
		_, err := f.Wait()
		r.ok(err)
	}
	for _, f := range fences {
		r.ok(f.Release())
	}
	r.expect(x, append(words(n, steps), words(n, steps-1)...))
}

func waitWhileEnqueueing(r *rig) {
	const steps = 200
	k, trap, x := r.kernel("add"), r.kernel("fail"), r.upload(words(group, 0))
	fences := make(chan driver.Fence, 8)
	var wg sync.WaitGroup
	wg.Go(func() {
		tag := uint64(0)
		for f := range fences {
			traps, err := f.Wait()
			if err := errors.Join(err, f.Release()); err != nil {
				r.Error(err)
			}
			tag++
			r.expectTraps(traps, tag)
		}
	})
	func() {
		defer wg.Wait()
		defer close(fences)
		for i := range uint32(steps) {
			r.launch(fail(trap, uint64(i+1), i+1))
			f := r.fence(r.lane.Launch(add(k, x, group, 1), true))
			r.ok(r.lane.Flush())
			fences <- f
		}
	}()
	r.expect(x, words(group, steps))
}

func timedFences(r *rig) {
	r.lane = r.newLane(true)
	k, x := r.kernel("add"), r.upload(words(group, 0))
	var last int64
	for _, l := range []*driver.Launch{add(k, x, group, 1), fail(r.kernel("fail"), 1, 0), add(k, x, group, 1)} {
		f := r.fence(r.lane.Launch(l, true))
		r.ok(r.lane.Flush())
		_, err := f.Wait()
		r.ok(err)
		queued, start, end, err := f.Times()
		r.ok(errors.Join(err, f.Release()))
		if queued > start || start > end || start < last || end == 0 {
			r.Errorf("queued at %d, and ran from %d to %d, after a kernel that ended at %d", queued, start, end, last)
		}
		last = end
	}
}
