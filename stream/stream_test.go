package stream_test

import (
	"context"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/graph"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/stream"
)

const program = `
kernel void lines(sluice_stream out) {
  for (int line = 0; line < 2; line++) {
    sluice_statement s;
    sluice_begin(&s);
    sluice_long(&s, get_global_id(0));
    sluice_space(&s);
    sluice_long(&s, line);
    sluice_newline(&s);
    sluice_print(out, &s);
  }
}

kernel void kinds(sluice_stream out) {
  sluice_statement s;
  sluice_begin(&s);
  sluice_text(&s, "100%d\0!");
  sluice_long(&s, LONG_MIN);
  sluice_space(&s);
  sluice_ulong(&s, ULONG_MAX);
  sluice_space(&s);
  sluice_float(&s, 0.1f);
  sluice_space(&s);
  sluice_float(&s, -INFINITY);
  sluice_space(&s);
  sluice_bool(&s, 2);
  sluice_print(out, &s);
}

kernel void lengthy(sluice_stream out) {
  sluice_statement s;
  sluice_begin(&s);
  for (int i = 0; i < 100; i++) sluice_long(&s, i);
  sluice_print(out, &s);
  sluice_begin(&s);
  sluice_text(&s, "short");
  sluice_print(out, &s);
}`

// lineSize is what each statement of the kernel "lines" takes.
const lineSize = 9 + 9 + 1

type args struct{ Out stream.Printer }

func define(name string, generated func(int, *stream.Stream) queue.Group, item func(out stream.Printer, i int)) func(*stream.Stream, int) queue.Group {
	def := kernel.Define(kernel.Spec[args]{Name: name, OpenCL: program, Host: func(a *args, c queue.Chunk) {
		for i := c.Lo; i < c.Hi; i++ {
			item(a.Out, i)
		}
	}})
	return func(s *stream.Stream, items int) queue.Group {
		return st.Either(generated(items, s), func(h *queue.Handler) { def.Launch(h, st.Items(items), args{s.Open(h)}) })
	}
}

var (
	lines = define("lines", LinesInGo, func(out stream.Printer, i int) {
		out.Println(i, 0)
		out.Println(i, 1)
	})
	kinds = define("kinds", KindsInGo, func(out stream.Printer, _ int) {
		out.Print("100%d\x00!", math.MinInt64, " ", uint64(math.MaxUint64), " ", float32(0.1), " ", math.Inf(-1), " ", true)
	})
	lengthy = define("lengthy", LengthyInGo, func(out stream.Printer, _ int) {
		out.Print(slices.Repeat([]any{1}, 100)...)
		out.Print("short")
	})
)

// A writer is a function as an io.Writer.
type writer func([]byte) (int, error)

func (w writer) Write(p []byte) (int, error) { return w(p) }

func TestTextArrivesInOrderBeforeAnyWaitEnds(t *testing.T) {
	st.OnQueues(t, func(r *st.Rig) {
		for _, wait := range []func(*event.Event, *st.Ints, *st.Text){
			func(e *event.Event, _ *st.Ints, _ *st.Text) { r.Finishes(e) },
			func(*event.Event, *st.Ints, *st.Text) { r.OK(r.Wait()) },
			func(_ *event.Event, x *st.Ints, _ *st.Text) { r.OK(x.Close()) },
			func(_ *event.Event, _ *st.Ints, text *st.Text) {
				r.Eventually("it appears though nobody waits", func() bool { return len(text.String()) == 4 })
			},
		} {
			for range 10 {
				var text st.Text
				x, out := buffer.From(r.Graph, []int32{1}), stream.New(&text)
				gate := r.Gate(x)
				r.Submit(st.Say(out, x), st.Update(x, 1, 1))
				e := r.Event(st.Say(out, x))
				st.Equal(r, "text behind the gate", text.String(), "")
				gate.Open()
				wait(e, x, &text)
				fmt.Fprintln(&text, 3)
				st.Equal(r, "text", text.String(), "1\n2\n3\n")
			}
		}
	})
}

func TestStatementsStayWholeAndOverflowIsCounted(t *testing.T) {
	const items, exact = 1000, 2 * 1000 * lineSize
	st.OnDevices(t, func(r *st.Rig) {
		for _, capacity := range []int{2 * exact, exact, exact - 1, 10*lineSize + 3, 1, 0} {
			var text st.Text
			reported := 0
			out := stream.New(&text, stream.Capacity(capacity), stream.OnOverflow(func(n int) { reported += n }))
			r.Do(lines(out, items))

			next, printed := make([]int, items), 0
			for line := range strings.Lines(text.String()) {
				var item, n int
				if _, err := fmt.Sscanf(line, "%d %d\n", &item, &n); err != nil || item >= items || n != next[item] {
					r.Fatalf("capacity %d: line %q is garbled or out of order", capacity, line)
				}
				next[item]++
				printed++
			}
			st.Equal(r, "lines", printed, min(capacity, exact)/lineSize)
			st.Equal(r, "reported as dropped", reported, 2*items-printed)
			st.Equal(r, "counted as dropped", int(out.Dropped()), reported)
		}
	}, graph.Workers(4))
}

func TestStatementThatIsTooLongIsDroppedAloneAndSaidToBe(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		var text st.Text
		r.Do(lengthy(stream.New(&text, stream.Capacity(100)), 1))
		st.Equal(r, "text", text.String(), "short\nsluice: stream of 100 bytes overflowed; statements dropped: 1\n")
	})
}

func TestTextIsDataAndNumbersLookAsInGo(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		var text st.Text
		out := stream.New(&text)
		r.Do(kinds(out, 1), kinds(out, 0), func(h *queue.Handler) { out.Open(h) })
		st.Equal(r, "text", text.String(), "100%d\x00!-9223372036854775808 18446744073709551615 0.1 -Inf true")
	})
}

func TestHostTaskPrintsToSeveralStreamsEvenIfItFails(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		var first, second st.Text
		var kept stream.Printer
		r.Submit(func(h *queue.Handler) {
			a, b := stream.New(&first).Open(h), stream.New(&second).Open(h)
			a.Println("too early")
			kept = a
			h.HostTask(func(context.Context) error {
				a.Println([]int{1, 2}, nil, false, time.Second)
				b.Println()
				return st.ErrBoom
			})
		})
		r.Is(r.Wait(), st.ErrBoom)
		kept.Println("too late")
		st.Equal(r, "first", first.String(), "[1 2] <nil> false 1000000000\n")
		st.Equal(r, "second", second.String(), "\n")
	})
}

func TestWriterThatFailsFailsTheCommand(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		for want, w := range map[error]writer{
			st.ErrBoom:       func([]byte) (int, error) { return 0, st.ErrBoom },
			io.ErrShortWrite: func([]byte) (int, error) { return 1, nil },
			graph.ErrPanic:   func([]byte) (int, error) { panic("oh") },
		} {
			out := stream.New(w)
			for range 2 { // the stream is left fit for use
				dependent := r.Event(st.After(r.Event(lines(out, 1)), st.Nothing))
				r.Is(r.Wait(), want, "lines")
				r.Is(dependent.Err(), graph.ErrSkipped)
			}
		}
	})
}

func TestBlockedWriterHoldsOnlyItsOwnCommand(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		writing, leave := make(chan struct{}), make(chan struct{})
		open := sync.OnceFunc(func() { close(leave) })
		defer open()
		e := r.Event(lines(stream.New(writer(func(p []byte) (int, error) {
			close(writing)
			<-leave
			return len(p), nil
		})), 1))
		r.Receives(writing)
		var text st.Text
		r.Finishes(r.Event(lines(stream.New(&text), 1)))
		st.Equal(r, "text", text.String(), "0 0\n0 1\n")
		r.Is(e.Wait(r.Briefly()), context.DeadlineExceeded, "writing its stream")
		open()
		r.Finishes(e)
	}, graph.Workers(1))
}

func TestWriterIsCalledOnceForEachCommandAndOneCallAtATime(t *testing.T) {
	st.OnDevices(t, func(r *st.Rig) {
		var calls []string
		out := stream.New(writer(func(p []byte) (int, error) {
			before := calls
			runtime.Gosched()
			calls = append(slices.Clip(before), string(p))
			return len(p), nil
		}))
		for range 100 {
			r.Submit(lines(out, 1))
		}
		r.OK(r.Wait())
		st.Same(r, "calls", calls, slices.Repeat([]string{"0 0\n0 1\n"}, 100))
	})
}

func TestBadStreamIsRefused(t *testing.T) {
	r := st.NewRig(t, device.Host())
	defer func() { st.Equal(t, "panic", recover(), nil) }()
	stream.Printer{}.Println("nowhere")
	for _, bad := range []*stream.Stream{
		{}, stream.New(nil, stream.Option{}), stream.New(io.Discard, stream.Capacity(-1)), stream.New(io.Discard, stream.Capacity(1<<30+1)), nil,
	} {
		r.Refuses(lines(bad, 1), graph.ErrInvalid, "stream")
		st.Equal(t, "dropped", bad.Dropped(), 0)
	}
}
