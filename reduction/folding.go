package reduction

import (
	"reflect"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/method"
	"github.com/sluice/sluice/internal/operator"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/reduction/internal/fold"
)

// A commandOperator is an operator as the ready-made commands use it.
type commandOperator struct {
	name  reflect.Type
	plain *operator.Operator // with the IR of its Combine, if there is any
	inC   *operator.Operator // for OpenCL, if it has a method for that
}

func commandOperatorOf[T, Op any]() (o commandOperator, err error) {
	o.name = reflect.TypeFor[Op]()
	if o.plain, err = operatorOf[T, Op](); err != nil || o.plain.IR != nil {
		return o, err
	}
	if o.plain.Code != "" {
		o.inC = o.plain.InOpenCLC()
	}
	t := reflect.TypeFor[T]()
	combine, err := method.Lookup(o.name, "Combine", t, t, t)
	if combine != nil {
		o.plain.IR = func() *kir.Func { return combine }
	}
	return o, err
}

// on returns the form of the operator for a device.
func (o *commandOperator) on(info *driver.Info) (*operator.Operator, error) {
	switch {
	case info.RunsGo:
	case o.inC != nil && info.Dialect == driver.OpenCLC:
		return o.inC, nil
	case o.plain.IR == nil:
		return nil, method.Missing(o.name, "Combine", info.Name)
	}
	return o.plain, nil
}

// foldings is the kernels of package fold for each form of an operator.
type foldings struct {
	commandOperator
	byForm map[*operator.Operator]*fold.Reducer
	err    error
}

func (f *foldings) on(info *driver.Info) (*fold.Reducer, error) {
	if f.err != nil {
		return nil, f.err
	}
	op, err := f.commandOperator.on(info)
	if err == nil && !info.RunsGo && !f.byForm[op].Portable() {
		err = method.Missing(f.name, "From", info.Name)
	}
	return f.byForm[op], err
}

// A folding reduces elements of type T to values of type A.
type folding[T, A, Op any] struct{ reducers *foldings }

// A summary is a type of this package that its operators can make from numbers.
type summary[A any] interface {
	// rules returns nil if op is not one of those. The first parameter keeps a type that embeds a
	// summary from passing for one.
	rules(_ *A, op any, numbers reflect.Type) (first, later *fold.Rule, err error)
}

func newFolding[T, A, Op any]() *folding[T, A, Op] {
	t, a := reflect.TypeFor[T](), reflect.TypeFor[A]()
	return &folding[T, A, Op]{newFoldings[A, Op](func(op *operator.Operator) (first, later *fold.Rule, err error) {
		if err := raw.Check(t); err != nil {
			return nil, nil, port.Invalidf("cannot reduce: %w", err)
		}
		if mapper, ok := any(new(Op)).(interface{ From(T, int) A }); ok {
			from, err := method.Lookup(reflect.TypeFor[Op](), "From", t, reflect.TypeFor[int](), a)
			return fold.InOrder(fold.Method(mapper.From, from), op), nil, err
		}
		if err := checkFrom(reflect.TypeFor[Op](), t, a); err != nil {
			return nil, nil, err
		}
		if s, ok := any(new(A)).(summary[A]); ok && t.Kind() <= reflect.Float64 {
			if first, later, err = s.rules(nil, new(Op), t); first != nil || err != nil {
				return first, later, err
			}
		}
		m, err := convert(t, a)
		if err != nil {
			return nil, nil, err
		}
		return fold.InOrder(m, op), nil, nil
	})}
}

// checkFrom refuses an operator whose method From was surely meant for these elements, but does not fit
// them. One that makes values of other elements can still combine those values.
func checkFrom(op, elem, value reflect.Type) error {
	m, ok := reflect.PointerTo(op).MethodByName("From")
	if !ok || elem == value && m.Type.NumIn() == 3 && m.Type.In(1) != elem && m.Type.NumOut() == 1 && m.Type.Out(0) == value {
		return nil
	}
	return port.Invalidf("the method From of %v must be From(element %v, index int) %v for this command", op, elem, value)
}

// A plainFolding combines the elements themselves, whatever other methods the operator has.
type plainFolding[T, Op any] struct{ reducers *foldings }

func newPlainFolding[T, Op any]() *plainFolding[T, Op] {
	return &plainFolding[T, Op]{newFoldings[T, Op](func(op *operator.Operator) (_, _ *fold.Rule, _ error) {
		return fold.InOrder(fold.Same(op.Layout), op), nil, nil
	})}
}

func newFoldings[A, Op any](rules func(*operator.Operator) (first, later *fold.Rule, err error)) *foldings {
	f := &foldings{byForm: map[*operator.Operator]*fold.Reducer{}}
	f.commandOperator, f.err = commandOperatorOf[A, Op]()
	for _, op := range []*operator.Operator{f.plain, f.inC} {
		if op != nil && f.err == nil {
			var first, later *fold.Rule
			if first, later, f.err = rules(op); f.err == nil {
				f.byForm[op] = fold.New(op, first, later)
			}
		}
	}
	return f
}

func convert(from, to reflect.Type) (*fold.Map, error) {
	m, ok := fold.Convert(from, to)
	if !ok || isHalf(from) {
		return nil, port.Invalidf("%v does not widen to %v: give the operator a method From(%[1]v, int) %[2]v", from, to)
	}
	return m, nil
}
