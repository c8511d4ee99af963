package opencl

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/ffi"
	"github.com/sluice/sluice/internal/raw"
)

const testSource = `
kernel void count(global int *x, int by) { x[get_global_id(0)] += by; }
kernel void divide(global int *x, int by) { x[get_global_id(0)] /= by; }
kernel void fail(global uint *traps, uint slot, uint code) { if (code) traps[slot] = code; }
`

// A bench is an open device with a lane.
type bench struct {
	testing.TB
	context *context
	lane    *lane
	program driver.Program
}

func newBench(tb testing.TB, d driver.Device) *bench {
	c := own(d.Open())(tb)
	return &bench{tb, c.(*context), own(c.NewLane(false))(tb).(*lane), own(c.Build(testSource))(tb)}
}

// launch returns a launch of one item; fail takes a trap in place of memory.
func (b *bench) launch(name string, v uint32) *driver.Launch {
	first := driver.Arg{Kind: driver.TrapArg}
	if name != "fail" {
		first = driver.Arg{Kind: driver.MemoryArg, Memory: own(b.context.Alloc(4))(b)}
		check(b, b.lane.Write(first.Memory, []byte{1, 0, 0, 0}, []driver.Span{{Hi: 4}}))
	}
	return &driver.Launch{
		Kernel: own(b.program.Kernel(name))(b), Args: []driver.Arg{first, {Value: raw.BytesOf(&v)}},
		Dims: 1, Global: [3]int{1}, Group: [3]int{1}, Tag: uint64(v),
	}
}

// run launches and waits.
func (b *bench) run(l *driver.Launch) []driver.Trap {
	f, err := b.lane.Launch(l, true)
	check(b, err)
	return b.wait(f)
}

func (b *bench) wait(f driver.Fence) []driver.Trap {
	check(b, b.lane.Flush())
	traps, err := f.Wait()
	check(b, errors.Join(err, f.Release()))
	return traps
}

// refusing runs f while the driver refuses to read the lane's traps.
func (b *bench) refusing(f func()) {
	table := b.lane.batch.table
	good := table.device
	defer func() { table.device = good }()
	// This is too short to read a slot from.
	table.device = own(b.context.Sub(good, driver.Span{Hi: 1}))(b).(*memory)
	f()
}

func TestTrapsSurviveARefusedFence(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *device) {
		b := newBench(t, d)
		trap, plain, want := b.launch("fail", 7), b.launch("count", 1), []driver.Trap{{Tag: 7, Code: 7}}
		other := own(b.context.NewLane(false))(t)
		_, err := b.lane.Launch(trap, false)
		check(t, err)
		var f driver.Fence
		b.refusing(func() {
			if _, err := b.lane.Mark(); err == nil {
				t.Fatal("Mark was not refused")
			}
			f, err = b.lane.Launch(plain, true)
			check(t, err)
		})
		check(t, errors.Join(b.lane.Flush(), other.After(f)))
		if got := b.wait(f); !slices.Equal(got, want) {
			t.Errorf("traps are %v, want %v", got, want)
		}
	})
}

func TestTrapSlotsAreMadeOnDemandAndReused(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *device) {
		b := newBench(t, d)
		if b.run(b.launch("count", 1)); len(b.lane.tables) != 0 {
			t.Error("a lane without a TrapArg has a table")
		}
		b.run(b.launch("fail", 7))
		sound := b.launch("fail", 0)
		for i := range tableSlots + 1 {
			if traps := b.run(sound); traps != nil {
				t.Fatalf("launch %d inherits %v", i, traps)
			}
		}
		if n := len(b.lane.tables); n != 1 {
			t.Errorf("%d tables for one fence in flight", n)
		}
	})
}

func TestSteadyLaunchesAllocateNothingAndHoldNoSignals(t *testing.T) {
	info, _ := debug.ReadBuildInfo()
	racing := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	eachDevice(t, func(t *testing.T, d *device) {
		b := newBench(t, d)
		for _, l := range []*driver.Launch{b.launch("count", 1), b.launch("fail", 0)} {
			b.run(l)
			allocs := testing.AllocsPerRun(100, func() {
				l.Args[1].Value[0]++
				_, err := b.lane.Launch(l, false)
				check(t, err)
			})
			if allocs > 0 && !racing || signalGuard.holds != 0 { // the race detector empties pools
				t.Errorf("%v allocations, and %d holds on signals", allocs, signalGuard.holds)
			}
			_, err := b.lane.Finish()
			check(t, err)
		}
	})
}

// deep calls f under n more frames, so that the stack must grow and move.
func deep(n int, f func()) {
	if n > 0 {
		deep(n-1, f)
	} else {
		f()
	}
}

func TestTransfersSurviveMovingStacksAndCollections(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *device) {
		b := newBench(t, d)
		m, spans := own(b.context.Alloc(64))(t), []driver.Span{{Hi: 32}, {Lo: 32, Hi: 64}}
		for depth := range 300 {
			var wg sync.WaitGroup
			if depth%10 == 0 {
				wg.Go(runtime.GC)
			}
			wg.Go(func() {
				deep(depth, func() {
					var in, out [64]byte
					in[0], in[63] = byte(depth), ^byte(depth)
					if err := errors.Join(b.lane.Write(m, in[:], spans), b.lane.Read(m, out[:], spans)); err != nil || in != out {
						t.Errorf("at depth %d read %v, %v", depth, out, err)
					}
				})
			})
			wg.Wait()
		}
	})
}

func BenchmarkLaunch(b *testing.B) {
	for _, d := range allDevices(b) {
		for _, name := range []string{"count", "fail"} {
			for _, perFence := range []int{1, driver.MaxUnfenced} {
				b.Run(fmt.Sprintf("%s/%s/%d per wait", d.Info().Name, name, perFence), func(b *testing.B) {
					rig := newBench(b, d)
					l := rig.launch(name, 0)
					rig.run(l)
					b.ReportAllocs()
					for i := 1; b.Loop(); i++ {
						if i%perFence == 0 {
							rig.run(l)
						} else if _, err := rig.lane.Launch(l, false); err != nil {
							b.Fatal(err)
						}
					}
					check(b, rig.lane.drain())
				})
			}
		}
	}
}

func BenchmarkTransfer(b *testing.B) {
	for _, d := range allDevices(b) {
		for _, mib := range []int{1, 4, 32, 1024} {
			for _, way := range []string{"write", "read"} {
				for _, staged := range []bool{false, true} {
					b.Run(fmt.Sprintf("%s/%s/%d MiB/staged=%t", d.Info().Name, way, mib, staged), func(b *testing.B) {
						variant := *d.(*device)
						variant.discrete = staged
						benchmarkTransfer(b, &variant, mib<<20, way == "write")
					})
				}
			}
		}
	}
}

func benchmarkTransfer(b *testing.B, d *device, size int, write bool) {
	c := own(d.Open())(b)
	lane, m := own(c.NewLane(false))(b), own(c.Alloc(size))(b)
	host, all := bytes.Repeat([]byte{1}, size), []driver.Span{{Hi: size}}
	check(b, lane.Write(m, host, all))
	move := lane.Read
	if write {
		move = lane.Write
	}
	b.SetBytes(int64(size))
	for b.Loop() {
		check(b, move(m, host, all))
	}
}

func TestACommandThatFailedMeansTheDeviceIsLost(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *device) {
		// Only a user event can be made to fail without harm to the device.
		library, err := openLibrary()
		check(t, err)
		create, set := &proc{name: "clCreateUserEvent"}, &proc{name: "clSetUserEventStatus"}
		for _, p := range []*proc{create, set} {
			p.addr, err = ffi.Symbol(library, p.name)
			check(t, err)
		}
		c := own(d.Open())(t).(*context)
		f := &fence{queue: own(c.NewLane(false))(t).(*lane).queue}
		f.done, err = create.create(c.id)
		own(f, err)(t)
		code := outOfResources
		check(t, set.call(f.done, uintptr(code)))
		if _, err := f.Wait(); !errors.Is(err, driver.ErrLost) || errors.Is(err, driver.ErrOutOfMemory) {
			t.Errorf("Wait: %v", err)
		}
	})
}
