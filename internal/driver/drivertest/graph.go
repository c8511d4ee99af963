package drivertest

import "github.com/sluice/sluice/internal/driver"

func graphsFollowTheirLaunches(r *rig) {
	grapher, ok := r.context.(driver.Grapher)
	if !ok {
		r.Skip("the device has no graphs")
	}
	k, trap, x, y := r.kernel("add"), r.kernel("fail"), r.upload(words(2*group, 0)), r.upload(words(2*group, 0))
	g := own[driver.Graph](r.T)(grapher.NewGraph(), nil)
	set := func(launches ...*driver.Launch) {
		var list []driver.Launch
		for _, l := range launches {
			list = append(list, *l)
		}
		r.ok(g.Set(list))
	}
	run := func(lane driver.Lane, tag uint64, traps ...uint64) {
		r.ok(g.Launch(lane, tag))
		r.expectTraps(r.wait(r.fence(lane.Mark())), traps...)
	}
	set(add(k, x, group, 1), fail(trap, 1, 101), add(k, x, group, 10), fail(trap, 2, 0))
	run(r.lane, 100, 101)
	run(r.newLane(false), 100, 101)
	set(add(k, x, group, 1), fail(trap, 1, 0), add(k, y, 2*group, 10), fail(trap, 2, 202)) // the same kernels
	run(r.lane, 200, 202)
	set(add(k, y, group, 5))
	run(r.lane, 300)
	r.expect(x, append(words(group, 23), words(group, 0)...))
	r.expect(y, append(words(group, 15), words(group, 10)...))

	short := add(k, x, group, 1)
	if short.Args = short.Args[:1]; g.Set([]driver.Launch{*short}) == nil {
		r.Error("a launch that lacks an argument was accepted")
	}
	set(add(k, y, group, 5))
	run(r.lane, 400)
	r.expect(y, words(group, 20))
}
