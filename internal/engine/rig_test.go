package engine_test

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/strict"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/port"
)

// memory is that of the device.
const memory = 1 << 16

// A rig is an engine on a strict device.
type rig struct {
	*engine.Engine
	t      *testing.T
	device *strict.Device
	entry  port.Entry
	queue  engine.Queue
	// tolerated is an error that the driver's releases may return.
	tolerated error
}

// withEngine runs a test, and then requires that no goroutine, object or scratch is left, and
// that the driver's rules were kept. It runs once for each kind of device that the pump knows.
func withEngine(t *testing.T, test func(*testing.T, *rig)) {
	for name, kind := range map[string]driver.Kind{"CPU": driver.CPU, "GPU": driver.GPU} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := &rig{t: t, device: strict.New(strict.Memory(memory), func(i *driver.Info) { i.Kind = kind })}
				r.Engine = must(engine.Open(r.device, engine.Config{
					Place: mem.Device(1), Tree: new(cleanup.Tree), Scratch: new(mem.Gauge),
					Evicted: func(*engine.Transfer) bool { return false },
				}))
				defer r.close()
				test(t, r)
			})
		})
	}
}

func (r *rig) close() {
	r.device.Resume()
	synctest.Wait()
	if scratch, _ := r.Scratch.Load(); scratch != 0 || r.Working() {
		r.t.Errorf("at the end, %d bytes of scratch are leased, and Working is %t", scratch, r.Working())
	}
	r.Stop()
	if err := r.Tree.Close(); err != nil && !errors.Is(err, r.tolerated) {
		r.t.Error(err)
	}
	if err := r.device.Check(); err != nil {
		r.t.Error(err)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A store has only what an engine needs of one.
type store struct {
	port.Store
	buffer mem.Buffer
}

func (s *store) String() string      { return s.buffer.String() }
func (s *store) Memory() *mem.Buffer { return &s.buffer }

// newBuffer returns a buffer over data, or of zeros if that is nil.
func newBuffer(size int, data []byte) *port.Buffer {
	s := new(store)
	s.buffer.Init(size, data, "b")
	return new(port.Part(s, nil, s.buffer.Whole()))
}

func view(b *port.Buffer, lo, hi int) *port.Buffer {
	return new(port.Part(b.Store, b, driver.Span{Lo: lo, Hi: hi}))
}

// A body is a kernel in Go.
type body func() error

func (b body) Run(int, int) error { return b() }
func (body) Clear()               {}
func (body) Recycle()             {}

func (r *rig) newJob(op port.Op) *job {
	j := &job{rig: r, ended: make(chan struct{})}
	j.Owner, j.Queue, j.Command = j, &r.queue, port.NewCommand()
	j.Command.Begin(&port.Target{Info: r.Info}, nil)
	j.Command.Do(op)
	return j
}

// kernel returns a job that is large enough to deserve a lane of its own.
func (r *rig) kernel(run body, follows ...*job) *job {
	j := r.newJob(port.OpKernel)
	j.follows, j.Command.AddPass(1).Body = follows, run
	l := j.Command.AddLaunch()
	l.Kernel, l.Dims, l.Global, l.Group = must(r.Load(&r.entry)), 1, [3]int{1 << 20, 1, 1}, [3]int{1, 1, 1}
	return j
}

func (r *rig) idle(follows ...*job) *job { return r.kernel(func() error { return nil }, follows...) }

func (r *rig) withScratch(size int) *job {
	j := r.idle()
	j.Command.Lease(port.Scratch{Size: size})
	j.Command.Launches[0].Args = []port.Arg{{Kind: port.ScratchArg}}
	return j
}

// increment returns a job that adds one to each byte of a buffer.
func (r *rig) increment(b *port.Buffer) (j *job) {
	var access *port.Access
	j = r.kernel(func() error {
		for i := range access.Data {
			access.Data[i]++
		}
		return nil
	})
	access = j.Command.Declare(b, port.ReadWrite).Access()
	j.Command.Launches[0].Args = []port.Arg{{Kind: port.ViewArg}}
	return j
}

// submit gives the engine a job once it has its claim.
func (r *rig) submit(j *job) {
	if granted, _ := r.Claim(&j.Job); granted {
		j.Claimed()
	}
	synctest.Wait()
}

// claim holds the memory of a buffer on the device, until the job that it returns is released.
func (r *rig) claim(b *port.Buffer) *job {
	j := r.newJob(port.OpPrefetch)
	j.Command.Declare(b, port.Read)
	j.claimed = make(chan struct{})
	if granted, _ := r.Claim(&j.Job); !granted {
		<-j.claimed
	}
	return j
}

// start submits a job, and lets the engine get as far as it can.
func (r *rig) start(j *job) *job {
	r.submit(j)
	synctest.Wait()
	return j
}

// burst makes jobs ready all at once, by holding the pump in a native task meanwhile.
func (r *rig) burst(jobs ...*job) {
	gate, task := make(chan struct{}), r.newJob(port.OpNative)
	task.Queue = new(engine.Queue)
	task.Command.More().NativeTask = func(port.Native) error { <-gate; return nil }
	r.start(task)
	for _, j := range jobs {
		r.submit(j)
	}
	close(gate)
	synctest.Wait()
}

// told requires that a job's owner has had just these calls so far.
func (r *rig) told(j *job, calls ...string) {
	r.t.Helper()
	if synctest.Wait(); !slices.Equal(j.calls, calls) {
		r.t.Errorf("the owner was told %q, want %q", j.calls, calls)
	}
}

// succeed waits for jobs, and requires that each was enqueued and then ended well.
func (r *rig) succeed(jobs ...*job) {
	r.t.Helper()
	for _, j := range jobs {
		<-j.ended
		if r.told(j, "Enqueued", "Ended"); j.err != nil || j.lost != nil {
			r.t.Errorf("a job ended with the error %v and the loss %v", j.err, j.lost)
		}
	}
}

func (r *rig) upload(b *port.Buffer) *engine.Transfer {
	j := r.claim(b)
	defer r.Release(&j.Job)
	if j.Lost != nil {
		return &engine.Transfer{Err: j.Lost.Err}
	} else if j.Err != nil {
		return &engine.Transfer{Err: j.Err}
	}
	return r.move(b, false)
}

func (r *rig) download(b *port.Buffer) *engine.Transfer { return r.move(b, true) }

// move does a transfer, and returns it when it is done.
func (r *rig) move(b *port.Buffer, download bool) *engine.Transfer {
	done := make(chan *engine.Transfer, 1)
	b.Store.Memory().Use(&b.Shape, r.Place, true)
	r.Move(&engine.Transfer{
		Buffer: b.Store.Memory(), Box: &b.Shape, Download: download,
		Done: func(t *engine.Transfer) bool { done <- t; return true },
	})
	return <-done
}

func (r *rig) moved(t *engine.Transfer, data, zeros int) {
	r.t.Helper()
	if t.Err != nil || t.Moved != data || t.Zeroed != zeros {
		r.t.Errorf("the %v moved %d bytes and zeroed %d, want %d and %d; its error is %v", t, t.Moved, t.Zeroed, data, zeros, t.Err)
	}
}
