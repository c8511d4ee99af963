package clc

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/kir"
)

// trapSource writes a trap as [simt.Sites] describes it.
const trapSource = `static void sluice_trap(global uint *trap, uint site, long a, long b, long x, long y, long z) {
	if (atomic_cmpxchg(trap, 0, site)) return;
	const long words[8] = {a, b, x, y, z, get_local_id(0), get_local_id(1), get_local_id(2)};
	for (int i = 0; i < 8; i++) trap[2 * i + 1] = (uint)words[i], trap[2 * i + 2] = (uint)((ulong)words[i] >> 32);
}
`

func (f *function) check(in *kir.Instr) {
	x, y := f.operand(in.Args[0]), f.operand(in.Args[len(in.Tested())-1])
	condition := map[kir.Op]string{
		kir.CheckIndex: "(ulong)%s >= (ulong)%s", kir.CheckSlice: "(ulong)%s > (ulong)%s",
		kir.CheckDivide: "%[2]s == 0", kir.CheckShift: "%[2]s < 0",
	}[in.Op]
	leave := "goto failed;"
	if f.skipping != nil {
		leave = f.fail()
	}
	site := f.Sites.Add(in, f.skipping != nil && f.inPhase)
	f.lines.Printf("if (rarely(%s)) { site = %d; tested = %s; bound = %s; %s }", fmt.Sprintf(condition, x, y), site, x, y, leave)
}

func (f *function) report() {
	ids := []string{"0", "0", "0"}
	for d := range f.kernel.Dims {
		ids[d] = f.id(d)
	}
	trap := f.declare("sluice_trap", func() string { return trapSource })
	f.lines.Printf("if (site) %s(traps + slot, site, tested, bound, %s);", trap, strings.Join(ids, ", "))
}
