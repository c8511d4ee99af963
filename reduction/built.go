package reduction

import (
	"reflect"

	"github.com/sluice/sluice/internal/compiled"
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/emit/simt"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/stale"
	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/kernel/abi"
	"github.com/sluice/sluice/reduction/internal/threads"
)

// A device that takes no OpenCL C gets this package's own kernels as IR, which is built when it is first needed.

func needsIR(c *port.Command) bool { return c.Target.Info.Dialect != driver.OpenCLC }

// memory returns the reducer in the IR. Its operator must have some.
func (s *slot) memory() *kir.Memory {
	m := &kir.Memory{
		Name: "result", Space: kir.VarReducer, Size: s.op.Size, Align: s.elem.Align(),
		Layout: stale.Layout(s.elem) + ":" + s.name, Identity: s.op.Identity != nil,
	}
	if m.Fields, m.Operator = s.op.IR(); s.array {
		m.Space = kir.ArrayReducer
	}
	return m
}

func threadReducers(memories []*kir.Memory, slots []slot, s style) []threads.Reducer {
	reducers := make([]threads.Reducer, len(slots))
	for i, slot := range slots {
		reducers[i] = threads.Reducer{Memory: memories[i], Empty: slot.op.Identity, Tree: treeSize(slot.op, s, len(slots))}
		if slot.array && !slot.private(s) {
			reducers[i].Near = nearSize(slot.op, s, slots)
		}
	}
	return reducers
}

// buildPass returns a pass whose threads take the fields of A.
func buildPass[A any](name string, build func(*simt.Thread)) *kernel.Def[A] {
	program := compiled.Built(func() *kir.Kernel { return &kir.Kernel{Func: kir.Func{Name: name}} }, reflect.TypeFor[A]())
	return kernel.Define(kernel.Spec[A]{Name: name, Program: (*abi.Program[A])(program.WithReducers(compiled.Reducers{PTX: build}, 0))})
}

func buildFinishes(reducers []threads.Reducer) (defs []*kernel.Def[finishArgs]) {
	for _, r := range reducers {
		defs = append(defs, buildPass[finishArgs]("finish", func(t *simt.Thread) { threads.Finish(t, r) }))
	}
	return defs
}
