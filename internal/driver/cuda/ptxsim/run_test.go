package ptxsim_test

import (
	"encoding/binary"
	"slices"
	"sync"
	"testing"

	"github.com/sluice/sluice/internal/driver/cuda/ptxsim"
)

// first sets %p in thread 0.
const first = "setp.eq.u32 %p, %t, 0;"

func TestThreadsCooperate(t *testing.T) {
	for _, c := range []struct {
		name, body string
		want       []uint64 // each thread's %r
	}{
		{"up", "shfl.sync.up.b32 %r, %t, 1, 0, 15;", []uint64{0, 0, 1, 2}},
		{"down", "shfl.sync.down.b32 %t, %t, 1, 3, 15; mov.b32 %r, %t;", []uint64{1, 2, 3, 3}},
		{"down in segments", "shfl.sync.down.b32 %r|%p, %t, 1, 0x1e1f, 15; @!%p add.s32 %r, %r, 10;", []uint64{1, 11, 3, 13}},
		{"index in segments", "shfl.sync.idx.b32 %r, %t, 5, 0x1e1f, 15;", []uint64{1, 1, 3, 3}},
		{"source beyond the block", "shfl.sync.down.b32 %r, %t, 2, 31, 7;", []uint64{2, poison32, poison32}},
		{"source has exited", first + "@%p exit; shfl.sync.bfly.b32 %r, %t, 1, 31, 15;", []uint64{0, poison32, 3, 2}},
		{"two masks", "and.b32 %r, %t, 2; shl.b32 %r, 3, %r; shfl.sync.idx.b32 %r, %t, 1, 31, %r;", []uint64{1, 1, poison32, poison32}},
		{"one lane lags", first + "@%p shfl.sync.idx.b32 %t, 7, 0, 31, 1; shfl.sync.idx.b32 %r, %t, 0, 31, 3;", []uint64{7, 7}},
		{"shuffle in a function", "call (%r), outer, (%t);", []uint64{11, 10}},
		{"ballot", first + "vote.sync.ballot.b32 %r, !%p, 7;", []uint64{6, 6, 6}},
		{"any", first + "vote.sync.any.pred %p, %p, 3; selp.b32 %r, 1, 0, %p;", []uint64{1, 1}},
		{"all that live", first + "@%p ret; vote.sync.all.pred %p, !%p, 7; selp.b32 %r, 1, 0, %p;", []uint64{0, 1, 1}},
		{"barrier after an exit", first + "@%p st.shared.b32 [word], 5; @%p ret; bar.sync 0; ld.shared.b32 %r, [word];", []uint64{0, 5, 5}},
		{"private local memory", "st.local.b32 [stack], %t; barrier.sync 0; ld.local.b32 %r, [stack];", []uint64{0, 1, 2}},
		{"fresh frames", first + "@%p st.local.b32 [stack], 1; @%p mov.b32 %s0, 2; ld.local.b32 %r, [stack]; or.b32 %r, %r, %s0;", []uint64{3, poison32}},
		{"neighboring bytes", "mov.u32 %r, word; add.u32 %r, %r, %t; st.shared.u8 [%r], %t; ld.shared.u8 %r, [%r];", []uint64{0, 1, 2}},
		{
			"equal writes and then atomics",
			"st.shared.b32 [word], 0; bar.sync 0; ld.volatile.shared.b32 %r, [word]; red.shared.add.u32 [word], 1; bar.sync 0; ld.shared.b32 %r, [word];",
			slices.Repeat([]uint64{70}, 70),
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := run(t, c.body+widen, len(c.want))
			if err != nil || !slices.Equal(got, c.want) {
				t.Errorf("got %#x, %v, want %#x", got, err, c.want)
			}
		})
	}
}

func TestFaultsNameTheirPlace(t *testing.T) {
	for body, want := range map[string]string{
		first + "@!%p trap;":                                    "[1 0 0]: trap",
		"ld.global.u32 %r, [%out+8];":                           "[1 0 0]: out-of-bounds",
		"ld.global.u32 %r, [%out+-4];":                          "[0 0 0]: out-of-bounds",
		"ld.global.u32 %r, [ones+16];":                          "out-of-bounds",
		"ld.shared.u32 %r, [tile+256];":                         "out-of-bounds",
		"ld.shared.u32 %r, [dynamic+8];":                        "out-of-bounds",
		"ld.local.u32 %r, [stack+-4];":                          "out-of-bounds",
		"ld.const.u32 %r, [primes+16];":                         "out-of-bounds",
		"mov.u64 %y, out; ld.param.u32 %r, [%y+8];":             "out-of-bounds",
		"mov.u32 %r, stack; ld.shared.u32 %r, [%r];":            "out-of-bounds",
		"ld.global.u32 %r, [%out+2];":                           "misaligned",
		"ld.shared.v2.u32 {%s0, %s1}, [tile+4];":                "misaligned",
		"ld.const.u64 %x, [primes];":                            "misaligned",
		"st.global.u32 [ones], 0;":                              "read-only",
		first + "@%p bar.sync 0; @!%p bar.sync 0;":              "other threads wait",
		"shfl.sync.idx.b32 %r, %t, 0, 31, -1;":                  "a warp of 2 threads lacks",
		first + "@!%p shfl.sync.idx.b32 %r, %t, 0, 31, 1;":      "own lane",
		first + "@%p vote.sync.any.pred %q, %p, 3; bar.sync 0;": "not every live lane",
		"st.shared.b32 [word], %t;":                             "this write from another thread's write",

		first + "@%p st.shared.b32 [word], 1; @!%p ld.shared.u8 %r, [word+3];": "this read from another thread's write",
		first + "ld.shared.b32 %r, [word]; @!%p st.shared.b32 [word], 1;":      "this write from another thread's read",
		first + "@%p st.shared.b32 [word], 0; red.shared.add.u32 [word], 1;":   "this atomic write from another thread's write",
	} {
		t.Run(body, func(t *testing.T) {
			_, err := run(t, body, 2)
			wantError(t, err, bodyLine+", block [0 0 0], thread [", want)
		})
	}
}

func TestBadLaunchesAreRefused(t *testing.T) {
	for _, c := range []struct {
		directive string
		change    func(*ptxsim.Launch)
		want      string
	}{
		{"", func(l *ptxsim.Launch) { l.Grid[0] = 0 }, "out of range"},
		{"", func(l *ptxsim.Launch) { l.Grid[1] = 65536 }, "out of range"},
		{"", func(l *ptxsim.Launch) { l.Block[2] = 65 }, "out of range"},
		{"", func(l *ptxsim.Launch) { l.Block[1] = 257 }, "too many threads"},
		{"", func(l *ptxsim.Launch) { l.Shared = -1 }, "dynamic shared memory"},
		{"", func(l *ptxsim.Launch) { l.Params = l.Params[:7] }, "need 8"},
		{".maxntid 2, 2", func(l *ptxsim.Launch) { l.Block[0] = 5 }, "too many threads"},
		{".reqntid 4", func(l *ptxsim.Launch) { l.Block[0] = 2 }, "not the required"},
	} {
		l := launch(4, nil)
		c.change(&l)
		wantError(t, parse(t, header+".entry k(.param .u64 p) "+c.directive+" {}").Run(l), c.want)
	}
}

func TestConcurrentLaunchesVisitEveryThreadOnce(t *testing.T) {
	// Each thread adds one plus its lane to the counter at its linear index.
	body := "mov.u32 %r, 0;"
	for _, r := range []string{"ctaid.z", "ctaid.y", "ctaid.x", "tid.z", "tid.y", "tid.x"} {
		body += "mov.u32 %s0, %n" + r + "; mov.u32 %s1, %" + r + "; mad.lo.u32 %r, %r, %s0, %s1;"
	}
	body += `ld.param.u64 %y, [out]; mad.wide.u32 %y, %r, 4, %y;
		mov.u32 %r, %laneid; add.u32 %r, %r, 1; red.global.add.u32 [%y], %r; ret;`
	k := parse(t, prologue+body+epilogue)

	const launches, blocks, threads = 3, 2 * 3 * 4, 5 * 4 * 3
	out := make([]byte, 4*blocks*threads)
	l := launch(0, out)
	l.Grid, l.Block = [3]int{2, 3, 4}, [3]int{5, 4, 3}
	var wg sync.WaitGroup
	for range launches {
		wg.Go(func() {
			if err := k.Run(l); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	for i := range blocks * threads {
		if got, want := int(binary.LittleEndian.Uint32(out[4*i:])), launches*(i%threads%32+1); got != want {
			t.Fatalf("counter %d is %d, want %d", i, got, want)
		}
	}
}

func TestBlocksStartAfreshWithoutAllocating(t *testing.T) {
	k := parse(t, prologue+first+`
		ld.shared.b32 %r, [word]; setp.ne.b32 %q, %r, 0xdbdbdbdb; @%q trap;
		bar.sync 0; @%p st.shared.b32 [word], 0; call (%r), outer, (%t);`+epilogue)
	l := launch(2, make([]byte, 16))
	allocations := func(blocks int) float64 {
		l.Grid[0] = blocks
		return testing.AllocsPerRun(10, func() {
			if err := k.Run(l); err != nil {
				t.Fatal(err)
			}
		})
	}
	if one, many := allocations(1), allocations(50); many > one {
		t.Errorf("one block allocates %v times and fifty allocate %v times", one, many)
	}
}
