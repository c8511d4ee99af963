package wire_test

import (
	"bytes"
	"math"
	"strings"
	"sync"
	"testing"

	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/internal/wire"
)

// memory returns an empty stream. Its body is dirty, as pooled memory is.
func memory(capacity int) []byte {
	m, head := raw.Alloc(wire.HeadSize+capacity), wire.Head(capacity)
	copy(m, append(head[:], bytes.Repeat([]byte{byte(wire.Newline)}, capacity)...))
	return m
}

func decode(m []byte) (string, int) {
	text, dropped := wire.Decode(nil, m[:wire.Used(m)])
	return string(text), dropped
}

func TestOperandsComeBackAsGoPrintsThem(t *testing.T) {
	statement := wire.AppendText(nil, wire.Text, "%d\x00")
	for _, operand := range []struct {
		tag  wire.Tag
		bits uint64
	}{
		{wire.Int, math.MaxUint64}, {wire.Uint, math.MaxUint64}, {wire.Bool, 2}, {wire.Bool, 0},
		{wire.Float32, uint64(math.Float32bits(0.1))}, {wire.Float64, math.Float64bits(1e21)}, {wire.Float64, math.Float64bits(math.NaN())},
	} {
		statement = wire.AppendNumber(statement, wire.Spaced|operand.tag, operand.bits)
	}
	m := memory(200)
	wire.Put(m, append(statement, byte(wire.Newline)))
	const want = "%d\x00 -1 18446744073709551615 true false 0.1 1e+21 NaN\n"
	if text, dropped := decode(m); text != want || dropped != 0 {
		t.Errorf("got %q with %d dropped, want %q", text, dropped, want)
	}
}

func TestRacingStatementsAreWholeOrCounted(t *testing.T) {
	const writers, each = 4, 50
	statement := wire.AppendText(nil, wire.Text, "abc")
	for capacity := range 300 {
		m := memory(capacity)
		var wg sync.WaitGroup
		for range writers {
			wg.Go(func() {
				for range each {
					wire.Put(m, statement)
				}
			})
		}
		wg.Wait()
		fit := capacity / len(statement)
		if text, dropped := decode(m); text != strings.Repeat("abc", fit) || dropped != writers*each-fit {
			t.Fatalf("capacity %d: got %q with %d dropped", capacity, text, dropped)
		}
	}
}

// A kernel can write anything over its stream.
func FuzzDecodeKeepsWhatCameBeforeAnyGarbage(f *testing.F) {
	for _, garbage := range []string{"", "\x00", "\x01", "\x01\x05\x00\x00", "\x01\xff\xff\xff\xffa", "\x02\x01", "\x08", "\xff", "\x87\x86"} {
		f.Add([]byte(garbage))
	}
	f.Fuzz(func(t *testing.T, garbage []byte) {
		body := append(wire.AppendText(nil, wire.Text, "good"), garbage...)
		m := memory(len(body))
		wire.Put(m, body)
		if text, _ := decode(m); !strings.HasPrefix(text, "good") {
			t.Errorf("got %q", text)
		}
	})
}
