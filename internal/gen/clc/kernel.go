package clc

import (
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/gen/source"
)

// Add translates a kernel with some type arguments, and returns the name for
// its kernel.Spec. If there are accesses that a launch can check beforehand, it
// adds a second function that does not check them.
func (p *Program) Add(k *source.Kernel, typeArgs []types.Type, proven []source.Access) (name string, fault *source.Error) {
	defer func() { fault = refusal(recover()) }()
	p.current = &p.root
	add := func(name string, proven []source.Access) string {
		return p.declare(fmt.Sprintf("kernel %p %v %d", k, typeArgs, len(proven)), name, func(d *decl) string {
			e := entry{Program: p, Kernel: k, binding: bind(k.Obj.Signature().TypeParams(), typeArgs), locals: make(names)}
			return e.build(d.name, request{Func: k.Func, typeArgs: typeArgs, unchecked: k.Unchecked, group: k.Group, proven: proven})
		}).name
	}
	name = strings.TrimPrefix(add(entryPrefix+instanceName(k.Obj, typeArgs), nil), entryPrefix)
	if proven != nil {
		add(insidePrefix+name, proven)
	}
	return name, nil
}

// These go before the name of a kernel.Spec to make those of its functions.
const (
	entryPrefix  = "go_"
	insidePrefix = "goinside_"
)

// An entry is the function that a device launches. It follows the calling
// convention in package kernel, and calls the translated body.
type entry struct {
	*Program
	*source.Kernel
	binding binding
	locals  names
	params  []string
	lines   []string
}

func (e *entry) emit(format string, args ...any) {
	e.lines = append(e.lines, fmt.Sprintf(format, args...))
}

func (e *entry) build(name string, r request) string {
	if e.Index != nil {
		r.args = append(r.args, e.index())
	}
	for _, p := range e.Params {
		r.args = append(r.args, e.parameter(p))
	}
	if e.Reduces() {
		e.params = append(e.params, "SLUICE_REDUCERS")
	}
	e.params = append(e.params, "long size0, long size1, long size2, global uint *traps, uint slot")
	body, attribute := e.translate(e.Decl.Pos(), r), ""
	if e.Group != nil {
		size := append(slices.Clone(e.Group), 1, 1)
		attribute = fmt.Sprintf("__attribute__((reqd_work_group_size(%d, %d, %d))) ", size[0], size[1], size[2])
		e.emit("local %s shared;", body.fn.local)
		r.args = append(r.args, value{c: "&shared"})
	}
	e.call(fmt.Sprintf("%s(%s)", body.name, list(r.args...)), body.fn.fails)
	head := fmt.Sprintf("%skernel void %s(\n    %s) {", attribute, name, strings.Join(e.params, ",\n    "))
	return indent(slices.Concat([]string{head}, e.lines, []string{"}"}))
}

// call runs the body for each item of the range, which may have been rounded up.
func (e *entry) call(body string, fails bool) {
	var inRange, wholeGroup []string
	for d := range e.Dims {
		inRange = append(inRange, fmt.Sprintf("get_global_id(%d) < size%[1]d", d))
		wholeGroup = append(wholeGroup, fmt.Sprintf("(get_group_id(%d) + 1) * get_local_size(%[1]d) <= size%[1]d", d))
	}
	statements := []string{body + ";"}
	if fails {
		statements = []string{"uint trap = " + body + ";", "if (trap) atomic_max(&traps[slot], trap);"}
	}
	switch {
	case e.Reduces():
		e.lines = slices.Concat(e.lines, []string{"SLUICE_BEGIN"}, statements, []string{"SLUICE_END"})
	case e.Index == nil || e.Group != nil:
		e.lines = append(e.lines, statements...)
	case fails:
		e.emit("if (!(%s)) return;", strings.Join(inRange, " && "))
		e.lines = append(e.lines, statements...)
	default:
		// The first test lets a processor's driver use vector instructions without masks.
		// On a GPU it only makes a short kernel slower.
		e.emit("#if !defined(__NV_CL_C_VERSION) && !defined(__NVPTX__)")
		e.emit("if (%s) %s; else", strings.Join(wholeGroup, " && "), body)
		e.emit("#endif")
		e.emit("if (%s) %s;", strings.Join(inRange, " && "), body)
	}
}

// index returns the kernel's first argument.
func (e *entry) index() value {
	t := e.Index.Type()
	if e.Group == nil && e.Reduces() {
		return e.point(e.Index, t, func(d int) string { return "sluice_" + "xyz"[d:d+1] })
	}
	if e.Group == nil {
		return e.point(e.Index, t, func(d int) string { return fmt.Sprintf("get_global_id(%d)", d) })
	}
	index := t.Underlying().(*types.Struct).Field(0).Type()
	id := e.point(e.Index, index, func(d int) string {
		if e.Reduces() {
			return fmt.Sprintf("sluice_group(%d)", d)
		}
		return fmt.Sprintf("get_group_id(%d)", d)
	})
	size := e.point(e.Index, index, func(d int) string { return fmt.Sprint(e.Group[d]) })
	e.params = append(e.params, e.plain(e.Index.Pos(), index)+" count")
	return computed(t, "((%s){%s})", e.plain(e.Index.Pos(), t), list(id, value{c: "count"}, size))
}

// point returns an Index, Index2 or Index3 for a variable.
func (p *Program) point(v *types.Var, t types.Type, coordinate func(d int) string) value {
	s, ok := t.Underlying().(*types.Struct)
	if !ok {
		return computed(t, "(%s)", coordinate(0))
	}
	parts := make([]string, s.NumFields())
	for d := range parts {
		parts[d] = coordinate(d)
	}
	return computed(t, "((%s){%s})", p.plain(v.Pos(), t), strings.Join(parts, ", "))
}

// parameter adds the parameters that stand for one of the kernel's, and returns
// the argument that they make.
func (e *entry) parameter(p source.Param) value {
	name := e.locals.fresh(ascii(p.Name()) + "_")
	v := value{c: name, typ: e.binding.apply(p.Type())}
	if p.Role.Kind == source.Reducer {
		return e.reducer(p, v.typ)
	}
	if p.Role.Kind != source.Buffer && p.Role.Kind != source.Image {
		if p.Role.Kind == source.Value {
			e.plain(p.Pos(), v.typ)
		}
		e.params = append(e.params, e.ctype(p.Pos(), v.typ, memory{})+" "+name)
		return v
	}
	v.to.space = global
	if p.Role.ReadOnly() {
		instead := map[source.Kind]string{source.Buffer: "kernel.InOut", source.Image: "kernel.ImageOut"}[p.Role.Kind]
		v.to.readOnly = fmt.Sprintf("%s, a read-only parameter of %s: declare that as a %s", p.Name(), e.Obj.Name(), instead)
	}
	params, members := "global %s *%s, long %[2]soffset, long %[2]slen", "%[2]slen, %[2]slen"
	if p.Role.Kind == source.Image {
		params = "global %s *%s, long %[2]soffset, long %[2]swidth, long %[2]sheight, long %[2]spitch"
		members = "%[2]swidth, %[2]sheight, %[2]spitch"
	}
	e.params = append(e.params, fmt.Sprintf(params, e.plain(p.Pos(), e.binding.apply(p.Elem)), name))
	v.c = name + "view"
	e.emit("%s %sview = {%[2]s + %[2]soffset, "+members+"};", e.ctype(p.Pos(), v.typ, v.to), name)
	return v
}
