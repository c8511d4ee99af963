package graph_test

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/driver/strict"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/stream"
)

var errPlanted = errors.New("planted failure")

// Rapid prints the seed of a program that fails; -rapid.checks runs more of them.
func TestRandomProgramsMatchASequentialRun(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4)) // enough for a GPU's goroutines to poll
	rapid.Check(t, func(t *rapid.T) { runRandomProgram(t, nil) })
}

func TestRandomProgramsMatchASequentialRunWithOpenCL(t *testing.T) {
	devices := sluicetest.OpenCL(t)
	if len(devices) == 0 {
		t.Skip("no OpenCL device")
	}
	rapid.Check(t, func(t *rapid.T) { runRandomProgram(t, devices) })
}

// A model runs a random program on a graph and, beside it, in sequence.
type model struct {
	t       *rapid.T
	ctx     context.Context
	graph   *graph.Graph
	devices []device.Device
	failing bool // whether this program plants failures

	queues  []*queue.Queue
	buffers []*modelBuffer
	views   []*buffer.Buffer[float32]
	events  []modelEvent
	gates   []func()

	stream     *stream.Stream
	text       bytes.Buffer
	lines      []string
	extraLines int // skipped commands that may have printed
	unreported bool
}

type modelEvent struct {
	*event.Event
	fails bool
}

func runRandomProgram(t *rapid.T, opencl []device.Device) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	m := &model{t: t, ctx: ctx}
	m.failing, m.stream = m.chance(2, "failing"), stream.New(&m.text, stream.Capacity(modelLen))
	stricts := []*strict.Device{strict.New(), strict.New(strict.Align(16), strict.NoImageOverBuffer(), asGPU)}
	m.devices = append(slices.Repeat(opencl, 2), device.Host())
	for _, d := range stricts[:m.number(0, 2, "strict devices")] {
		m.devices = append(m.devices, device.Device(port.NewDevice(d)))
	}
	strategies := []cleanup.Strategy{cleanup.AfterEnqueue(), cleanup.FinishedSubgraph(), cleanup.FinishBeforeRelease()}
	strategy, memory := rapid.SampledFrom(strategies).Draw(t, "strategy"), int64(0)
	if strategy.Eager() { // the other keeps scratch until a wait
		memory = rapid.SampledFrom([]int64{0, 8 * modelLen, 16 * modelLen}).Draw(t, "device memory")
	}
	m.graph = graph.New(
		graph.Cleanup(strategy), graph.DeviceMemory(memory),
		graph.Workers(rapid.SampledFrom([]int{1, 2, 8, 64}).Draw(t, "workers")),
		graph.Window(rapid.SampledFrom([]int{0, 0, 16}).Draw(t, "window"), 0))
	defer func() { _ = m.graph.Shutdown(ctx) }() // in case the program fails first

	actions := map[string]func(){
		"submit": m.submitSome, "submit more": m.submitSome, "submit again": m.submitSome, "replay": m.replay,
		"gate": m.gate, "open gates": m.openGates, "wait": m.wait, "read": m.read, "give up": m.giveUp,
		"close": m.closeSomething, "new queue": m.newQueue, "new buffer": m.newBuffer,
	}
	names := rapid.SampledFrom(slices.Sorted(maps.Keys(actions)))
	for range 40 {
		actions[names.Draw(t, "action")]()
	}
	m.finish()
	for _, d := range stricts {
		m.must(d.Check())
	}
}

func asGPU(info *driver.Info) { info.Kind, info.DisjointSubs = driver.GPU, true }

func (m *model) must(err error) {
	if m.t.Helper(); err != nil {
		m.t.Fatal(err)
	}
}

// expect checks that err is the planted failure if want is set, and otherwise nil.
func (m *model) expect(want bool, err error, what string) {
	if m.t.Helper(); want && !errors.Is(err, errPlanted) || !want && err != nil {
		m.t.Fatalf("%s: got %v, but failure expected: %v", what, err, want)
	}
}

func pick[T any](m *model, list []T) T { return list[m.number(0, len(list)-1, "which")] }

func (m *model) newQueue() {
	var options []queue.Option
	if m.chance(3, "in order") {
		options = append(options, queue.InOrder())
	}
	if m.chance(6, "profiling") {
		options = append(options, queue.Profiling())
	}
	options = append(options, pick(m, []queue.Option{{}, {}, queue.HighPriority(), queue.LowPriority()}))
	q, err := queue.New(m.graph, pick(m, m.devices), options...)
	m.must(err)
	m.queues = append(m.queues, q)
}

func (m *model) newBuffer() {
	b := new(modelBuffer)
	if m.chance(2, "zero") {
		b.real = buffer.New[float32](m.graph, modelLen)
	} else {
		for i := range b.want {
			b.want[i] = float32(i + len(m.buffers))
		}
		b.caller = slices.Clone(b.want[:])
		b.real = buffer.From(m.graph, b.caller)
	}
	m.buffers = append(m.buffers, b)
}

func (m *model) openBuffer() *modelBuffer {
	for len(m.buffers) < 2 {
		m.newBuffer()
	}
	return pick(m, m.buffers)
}

func (m *model) openQueue() *queue.Queue {
	for len(m.queues) < 2 {
		m.newQueue()
	}
	return pick(m, m.queues)
}

func (m *model) submitSome() {
	q := m.openQueue()
	for range m.number(1, 8, "commands") {
		if m.chance(3, "other queue") {
			q = m.openQueue()
		}
		c, after := m.command(q.Device()), modelEvent{}
		if len(m.events) > 0 && m.chance(4, "after") {
			after = pick(m, m.events)
		}
		group := func(h *queue.Handler) { h.DependsOn(after.Event); c.group(h) }
		fails := m.apply(c, q.Device(), after.fails)
		if !m.chance(4, "event") {
			m.must(q.Submit(group))
			continue
		}
		e, err := q.SubmitEvent(group)
		m.must(err)
		m.events = append(m.events, modelEvent{e, fails})
	}
}

func (m *model) replay() {
	q := m.openQueue()
	var commands []modelCommand
	recording, err := q.Record(func(recorder *queue.Queue) error {
		for range m.number(0, 6, "commands") {
			commands = append(commands, m.command(q.Device()))
			m.must(recorder.Submit(commands[len(commands)-1].group))
		}
		return nil
	})
	m.must(err)
	for range m.number(1, 3, "replays") {
		m.must(m.openQueue().Submit(recording.Replay()))
		for _, c := range commands {
			m.apply(c, q.Device(), false)
		}
		if m.chance(3, "between") {
			m.submitSome()
		}
	}
	if m.chance(2, "close recording") {
		m.must(recording.Close())
	}
}

// gate holds up a buffer behind a user event, which may turn out to cancel it.
func (m *model) gate() {
	e, set := m.graph.NewUserEvent()
	var cause error
	if m.failing && m.chance(4, "cancel") {
		cause = errPlanted
	}
	m.events, m.gates = append(m.events, modelEvent{e, cause != nil}), append(m.gates, func() { set(cause) })
	q := m.openQueue()
	c := m.command(q.Device())
	m.apply(c, q.Device(), cause != nil)
	m.must(q.Submit(func(h *queue.Handler) { c.group(h); h.DependsOn(e) }))
}

func (m *model) openGates() {
	for _, open := range slices.Backward(m.gates) {
		open()
	}
	m.gates = nil
}

func (m *model) wait() {
	m.openGates()
	m.expect(m.unreported, m.graph.Wait(m.ctx), "wait")
	m.unreported = false
	for _, e := range m.events {
		m.expect(e.fails, e.Err(), "event")
	}
	for _, b := range m.buffers {
		for at, mark := range b.marks {
			if mark == untouched {
				b.marks[at] = sound
			}
		}
		if slices.Contains(b.marks[:], uncertain) {
			m.restore(b)
		}
	}
}

// restore overwrites a buffer whose state the model cannot know.
func (m *model) restore(b *modelBuffer) {
	a, err := b.real.HostOverwrite(m.ctx)
	m.must(err)
	copy(a.Slice(), b.want[:])
	a.Release()
	clear(b.marks[:])
}

func (m *model) read() {
	m.openGates()
	view, p := m.view(m.openBuffer(), 0, modelLen)
	got, err := view.Load(m.ctx)
	if m.expect(p.worst() != sound, err, "read"); err == nil && !slices.Equal(got, p.values()) {
		m.t.Fatalf("read %v\nwant %v", got, p.values())
	}
}

// giveUp asks for an accessor and does not wait for it, which must change nothing.
func (m *model) giveUp() {
	ctx, cancel := context.WithCancel(m.ctx)
	cancel()
	view, _ := m.view(m.openBuffer(), 0, modelLen)
	a, err := view.HostReadWrite(ctx)
	if a.Release(); !errors.Is(err, context.Canceled) && !errors.Is(err, errPlanted) {
		m.must(err)
	}
}

func remove[T any](m *model, list *[]T) (removed T, ok bool) {
	if len(*list) == 0 {
		return removed, false
	}
	i := m.number(0, len(*list)-1, "which")
	removed = (*list)[i]
	*list = slices.Delete(*list, i, i+1)
	return removed, true
}

func (m *model) closeSomething() {
	switch m.number(0, 3, "what") {
	case 0:
		if q, ok := remove(m, &m.queues); ok {
			m.must(q.Close())
		}
	case 1:
		if e, ok := remove(m, &m.events); ok {
			e.Release()
		}
	case 2:
		if view, ok := remove(m, &m.views); ok {
			m.must(view.Close())
		}
	default:
		if b, ok := remove(m, &m.buffers); ok {
			m.closeBuffer(b)
		}
	}
}

func (m *model) closeBuffer(b *modelBuffer) {
	if b.caller == nil {
		m.must(b.real.Close())
		return
	}
	m.openGates()
	m.expect(slices.Max(b.marks[:]) != sound, b.real.Close(), "write-back")
	m.checkCaller(b)
}

// checkCaller compares all that no started command has failed to write.
func (m *model) checkCaller(b *modelBuffer) {
	for at, got := range b.caller {
		if b.marks[at] <= untouched && got != b.want[at] {
			m.t.Fatalf("element %d was written back as %v, want %v", at, got, b.want[at])
		}
	}
}

func (m *model) finish() {
	m.openGates()
	for _, e := range m.events {
		e.Release()
	}
	fails := m.unreported
	for _, b := range m.buffers {
		fails = fails || b.caller != nil && slices.Max(b.marks[:]) != sound
	}
	m.expect(fails, m.graph.Shutdown(m.ctx), "close")
	for _, b := range m.buffers {
		m.checkCaller(b)
	}
	if stats := m.graph.Stats(); stats.Live() != 0 {
		m.t.Fatalf("left alive: %+v", stats)
	}
	printed := slices.Collect(strings.Lines(m.text.String()))
	for _, line := range m.lines {
		i := slices.Index(printed, line)
		if i < 0 {
			m.t.Fatalf("%q was not printed", line)
		}
		printed = slices.Delete(printed, i, i+1)
	}
	if len(printed) > m.extraLines {
		m.t.Fatalf("skipped commands printed %q", printed)
	}
}
