package ptxsim_test

import (
	"encoding/binary"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/driver/cuda/ptxsim"
)

var ptxas = flag.String("ptxas", "", "the path of an assembler that must accept every module that the tests run")

const (
	poison32 = 0xdbdbdbdb
	poison64 = 0xdbdbdbdbdbdbdbdb

	header = ".version 7.0\n.target sm_70\n.address_size 64\n"

	// In a body, %t is the thread's x index and %out is the address of its
	// eight bytes of output, which finally receive %x.
	prologue = header + `
.const .align 4 .b32 primes[4] = {2, 3, -5};
.global .align 8 .b64 ones[2] = {1, 0d3FF0000000000000};
.extern .shared .align 8 .b8 dynamic[];
.func (.reg .b32 %sum, .reg .pred %less) inner(.reg .b32 %a, .reg .b32 %b) {
	.local .align 4 .b8 scratch[4];
	setp.lt.s32 %less, %a, %b;
	@%less st.local.b32 [scratch], %a;
	ld.local.b32 %sum, [scratch];
	@!%less ret;
	add.s32 %sum, %sum, %b;
}
.func (.reg .b32 %v) outer(.reg .b32 %a) {
	.reg .pred %p;
	shfl.sync.bfly.b32 %a, %a, 1, 31, 3;
	call.uni (%v, %p), inner, (%a, 10);
	ret;
}
.visible .entry k(.param .u64 out, .param .align 8 .b8 pair[8]) {
	.reg .pred %p, %q;
	.reg .b16 %h;
	.reg .b32 %t, %r, %s<2>;
	.reg .b64 %out, %x, %y;
	.reg .f32 %f;
	.reg .f64 %d;
	.shared .align 16 .b8 tile[256];
	.shared .align 4 .b8 word[4];
	.local .align 16 .b8 stack[16];
	ld.param.u64 %out, [out]; // This is a comment.
	cvta.to.global.u64 %out, %out;
	mov.u32 %t, %tid.x;
	mad.wide.u32 %out, %t, 8, %out;
`
	epilogue = "\nst.global.b64 [%out], %x;\n}\n"

	// widen moves %r to the output.
	widen = "cvt.u64.u32 %x, %r;"
)

// bodyLine is how an error names the first line of a body.
var bodyLine = fmt.Sprint("line ", strings.Count(prologue, "\n")+1)

func parse(t *testing.T, text string) *ptxsim.Kernel {
	t.Helper()
	if *ptxas != "" {
		file := filepath.Join(t.TempDir(), "k.ptx")
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if out, err := exec.Command(*ptxas, "-O0", "-arch=sm_75", "-o", file+".bin", file).CombinedOutput(); err != nil {
			t.Errorf("ptxas: %v: %s", err, out)
		}
	}
	m, err := ptxsim.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return m.Kernel("k")
}

// launch describes one block whose output is out.
func launch(threads int, out []byte) ptxsim.Launch {
	const base = 0x7000_0000_0000
	return ptxsim.Launch{
		Grid:   [3]int{1, 1, 1},
		Block:  [3]int{threads, 1, 1},
		Shared: 8,
		Params: append(binary.LittleEndian.AppendUint64(nil, base), 1, 2, 3, 4, 5, 6, 7, 0x88),
		Memory: func(address uint64) (uint64, []byte) {
			if address-base >= uint64(len(out)) {
				return 0, nil
			}
			return base, out
		},
	}
}

// run runs a body in one block, and returns each thread's %x.
func run(t *testing.T, body string, threads int) ([]uint64, error) {
	t.Helper()
	out := make([]byte, 8*threads)
	err := parse(t, prologue+body+epilogue).Run(launch(threads, out))
	values := make([]uint64, threads)
	for i := range values {
		values[i] = binary.LittleEndian.Uint64(out[8*i:])
	}
	return values, err
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}
