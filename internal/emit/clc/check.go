package clc

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/kir"
)

// A site is a check in the source. An item that fails notes the site's number, from 1,
// and what it tested, and goes to the end of the kernel. The first to get there writes
// its trap: that number, and then eight longs, as pairs of words. Those are the two
// operands, the index of the item or work-group, and that of the item in the group.
type site struct {
	check   *kir.Instr
	inPhase bool
}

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
	f.sites = append(f.sites, site{in, f.skipping != nil && f.inPhase})
	f.lines.Printf("if (rarely(%s)) { site = %d; tested = %s; bound = %s; %s }", fmt.Sprintf(condition, x, y), len(f.sites), x, y, leave)
}

func (f *function) report() {
	ids := []string{"0", "0", "0"}
	for d := range f.kernel.Dims {
		ids[d] = f.id(d)
	}
	trap := f.declare("sluice_trap", func() string { return trapSource })
	f.lines.Printf("if (site) %s(traps + slot, site, tested, bound, %s);", trap, strings.Join(ids, ", "))
}

// Failure returns the check that a trap of the program names, or nil. Its operands are
// as in package cpu: those tested, and then the indices, of some dimensions.
func (p *Program) Failure(code uint32, detail []uint32, dims int) (check *kir.Instr, operands []int64) {
	if code == 0 || int(code) > len(p.sites) {
		return nil, nil
	}
	var words [8]int64
	for i := range words {
		words[i] = int64(detail[2*i]) | int64(detail[2*i+1])<<32
	}
	s := p.sites[code-1]
	operands = append(append(operands, words[:len(s.check.Tested())]...), words[2:2+dims]...)
	if s.inPhase {
		operands = append(operands, words[5:5+dims]...)
	}
	return s.check, operands
}
