package kir

import "strconv"

// Share returns k with local memory in place of each variable that is declared
// outside a phase and set inside one.
func Share(k *Kernel) *Kernel {
	shared := make(map[*Instr]*Memory)
	for phase := range Walk(k.Body) {
		if phase.Op != Phase {
			continue
		}
		own := make(map[*Instr]bool)
		for in := range Walk(phase.Body) {
			if own[in] = true; in.Op == Set && !own[in.Args[0]] && shared[in.Args[0]] == nil {
				size := in.Args[0].Type.Size()
				shared[in.Args[0]] = &Memory{Name: "shared:" + strconv.Itoa(len(shared)), Space: Local, Size: size, Align: size}
			}
		}
	}
	r := k.Rewriter()
	r.Visit = func(in *Instr) *Instr {
		switch {
		case shared[in] != nil:
			r.Store(shared[in], r.Int(0), r.Value(in.Args[0]))
		case in.Op == Set && shared[in.Args[0]] != nil:
			r.Store(shared[in.Args[0]], r.Int(0), r.Value(in.Args[1]))
		case in.Op == Get && shared[in.Args[0]] != nil:
			return r.Load(in.Type, shared[in.Args[0]], r.Int(0))
		default:
			return r.Copy(in)
		}
		return nil
	}
	return k.With(r.Run(&k.Func))
}
