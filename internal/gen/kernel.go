package gen

import (
	"fmt"
	"go/ast"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/gen/source"
)

// A kernel is the Go code for one kernel, in the making.
type kernel struct {
	*output
	*source.Kernel
	args, reducers, def, host string // declared at the top level
	typeParams, typeArgs      string // with their brackets, if it is generic

	locals names
	fields map[*types.Var]string // the name of each parameter

	argsVar, chunk string // parameters of the host's function

	accesses    []source.Access
	definitions []*ast.AssignStmt
	lo, hi      string // variables for the items that keep the accesses in range
	inside      string // the function that finds them, if a device can use it

	count string // the field for the number of work-groups
}

// An instance is a kernel with its type arguments.
type instance struct {
	name, program, typeArgs string
}

func (o *output) kernel(src *source.Kernel) *source.Error {
	if o.top[src.Constructor] {
		return source.Errorf(src.Decl.Name.Pos(), "the constructor's name, %s, is taken: add name=Other to the directive", src.Constructor)
	}
	o.top[src.Constructor] = true
	k := newKernel(o, src)
	var proven []source.Access
	if len(k.accesses) > 0 && !src.Unchecked && !src.Reduces() {
		proven, k.inside = k.accesses, o.declare(src.Obj.Name()+"Inside")
	}
	var instances []instance
	for _, args := range src.Instances() {
		p := o.programFor(src)
		name, err := p.Add(src, args, proven)
		if err != nil {
			return err
		}
		instances = append(instances, instance{name, p.name, bracket(o.typeNames(args))})
	}
	k.writeConstructor()
	k.writeTypes()
	k.writeDefinitions(instances)
	k.writeHost()
	if k.inside != "" {
		k.writeInside()
	}
	k.writeBatches()
	return nil
}

func newKernel(o *output, src *source.Kernel) *kernel {
	name := src.Obj.Name()
	k := &kernel{
		output: o, Kernel: src, fields: make(map[*types.Var]string),
		args: o.declare(name + "Args"), def: o.declare(name + "Kernel"), host: o.declare(name + "Host"),
	}
	if src.Reduces() {
		k.reducers = o.declare(name + "Reducers")
	}
	k.locals = k.namesInUse()
	for _, p := range src.Params {
		if k.fields[p.Var] = p.Name(); p.Name() == "" || p.Name() == "_" {
			k.fields[p.Var] = k.locals.fresh("unused")
		}
	}
	k.count, k.argsVar, k.chunk = k.locals.fresh("groups"), k.locals.fresh("args"), k.locals.fresh("chunk")
	k.findAccesses()
	var params, args []string
	for i, list := range src.Types {
		param, constraint := src.Obj.Signature().TypeParams().At(i), strings.Join(o.typeNames(list), " | ")
		if param.Underlying().(*types.Interface).NumMethods() > 0 {
			constraint = fmt.Sprintf("interface{ %s; %s }", o.typeName(param.Constraint()), constraint)
		}
		params, args = append(params, param.Obj().Name()+" "+constraint), append(args, param.Obj().Name())
	}
	k.typeParams, k.typeArgs = bracket(params), bracket(args)
	return k
}

func (o *output) typeNames(list []types.Type) (names []string) {
	for _, t := range list {
		names = append(names, o.typeName(t))
	}
	return names
}

func bracket(list []string) string {
	if len(list) == 0 {
		return ""
	}
	return "[" + strings.Join(list, ", ") + "]"
}

// A supply is how an argument gets from the constructor to the kernel.
type supply struct {
	param, field string // their types
	declare      string // a format for the field, from the parameter and the handler
	open         string // a format for the kernel's argument, from the field
}

func (k *kernel) supply(p source.Param) supply {
	if p.Role.Kind == source.Value {
		return supply{k.typeName(p.Type()), k.typeName(p.Type()), "%[1]s", "%s"}
	}
	if p.Role.Kind == source.Printer {
		return supply{"*" + k.sluice("stream.Stream"), k.sluice("stream.Printer"), "%s.Open(%s)", "%s"}
	}
	of := func(name string) string { return k.sluice(name) + "[" + k.typeName(p.Elem) + "]" }
	accessor, declare := "Writer", "%s."+p.Role.Access+"(%s)"
	if p.Role.ReadOnly() {
		accessor = "Reader"
	}
	switch p.Role.Kind {
	case source.Buffer:
		return supply{"*" + of("buffer.Buffer"), of("buffer." + accessor), declare, k.typeName(p.Type()) + "(%s.Slice())"}
	case source.Image:
		return supply{"*" + of("buffer.Image"), of("buffer.Image" + accessor), declare, k.typeName(p.Type()) + "(%s.Pixels())"}
	}
	return supply{param: "*" + of("buffer.Buffer"), field: k.typeName(p.Type().Underlying().(*types.Pointer).Elem()), open: "&%s"}
}

// sizes names the constructor's first parameters.
func (k *kernel) sizes(locals names) []string {
	list := [][]string{nil, {"n"}, {"width", "height"}, {"width", "height", "depth"}}[k.Dims]
	if k.Group != nil {
		list = [][]string{nil, {"groups"}, {"groupsX", "groupsY"}, {"groupsX", "groupsY", "groupsZ"}}[k.Dims]
	}
	for i := range list {
		list[i] = locals.fresh(list[i])
	}
	return list
}

// writeConstructor writes a function that is small enough to be inlined, so
// that its closure stays on the caller's stack.
func (k *kernel) writeConstructor() {
	locals := maps.Clone(k.top)
	for _, name := range k.fields {
		locals[name] = true
	}
	sizes, h, options := k.sizes(locals), locals.fresh("h"), locals.fresh("options")
	var params, fields, targets []string
	if sizes != nil {
		params = append(params, strings.Join(sizes, ", ")+" int")
	}
	if k.Group != nil {
		fields = append(fields, k.point(sizes))
	}
	for _, p := range k.Params {
		name, s := k.fields[p.Var], k.supply(p)
		if params = append(params, name+" "+s.param); p.Role.Kind == source.Reducer {
			targets = append(targets, fmt.Sprintf(",\n%s(%s, %s, %s...)", k.sluice("reduction.Into"), h, name, options))
		} else {
			fields = append(fields, fmt.Sprintf(s.declare, name, h))
		}
	}
	if k.Reduces() {
		params = append(params, options+" ..."+k.sluice("reduction.Option"))
	}
	def := k.def
	if k.typeArgs != "" {
		def += k.typeArgs + "()"
	}
	k.printf("// %s returns a command that runs the kernel %s %s.\n", k.Constructor, k.Obj.Name(), k.describe(sizes))
	k.printf("func %s%s(%s) %s {\n", k.Constructor, k.typeParams, strings.Join(params, ", "), k.sluice("queue.Group"))
	k.printf("return func(%s *%s) {\n", h, k.sluice("queue.Handler"))
	k.printf("%s.Launch(%s, %s, %s%s{%s}%s)\n}\n}\n\n", def, h, k.space(sizes), k.args, k.typeArgs, strings.Join(fields, ", "), strings.Join(targets, ""))
}

func (k *kernel) describe(sizes []string) string {
	switch {
	case sizes == nil:
		return "once"
	case k.Group != nil:
		return fmt.Sprintf("on %s work-groups of %s items", strings.Join(sizes, " by "), strings.Join(k.groupSize(), " by "))
	}
	return fmt.Sprintf("on %s items", strings.Join(sizes, " by "))
}

func (k *kernel) groupSize() (size []string) {
	for _, n := range k.Group {
		size = append(size, fmt.Sprint(n))
	}
	return size
}

// space returns the range to launch. That of a work-group kernel counts groups,
// except for package reduction, which counts their items.
func (k *kernel) space(sizes []string) string {
	if sizes == nil {
		return k.sluice("queue.Range1") + "(1)"
	}
	sizes, groups := slices.Clone(sizes), ""
	if k.Group != nil && k.Reduces() {
		for d, n := range k.groupSize() {
			sizes[d] += "*" + n
		}
		groups = ".InGroups(" + strings.Join(k.groupSize(), ", ") + ")"
	}
	return fmt.Sprintf("%s%d(%s)%s", k.sluice("queue.Range"), k.Dims, strings.Join(sizes, ", "), groups)
}

// point returns the index with the first of some coordinates.
func (k *kernel) point(coordinates []string) string {
	if k.Dims == 1 {
		return coordinates[0]
	}
	fields := make([]string, k.Dims)
	for d := range fields {
		fields[d] = "XYZ"[d:d+1] + ": " + coordinates[d]
	}
	return fmt.Sprintf("%s{%s}", k.indexType(), strings.Join(fields, ", "))
}

func (k *kernel) indexType() string {
	if k.Dims == 1 {
		return "int"
	}
	return k.sluice(fmt.Sprint("kernel.Index", k.Dims))
}

func (k *kernel) writeTypes() {
	var args, reducers string
	if k.Group != nil {
		args = k.count + " " + k.indexType() + "\n"
	}
	for _, p := range k.Params {
		if field := k.fields[p.Var] + " " + k.supply(p).field + "\n"; p.Role.Kind == source.Reducer {
			reducers += field
		} else {
			args += field
		}
	}
	k.printf("type %s%s struct {\n%s}\n\n", k.args, k.typeParams, args)
	if k.Reduces() {
		k.printf("type %s%s struct {\n%s}\n\n", k.reducers, k.typeParams, reducers)
	}
}

// entryPoint returns Def or Spec, from the package that launches the kernel.
func (k *kernel) entryPoint(name, typeArgs string) string {
	if k.Reduces() {
		return fmt.Sprintf("%s[%s%s, %s%[3]s]", k.sluice("reduction."+name), k.args, typeArgs, k.reducers)
	}
	return fmt.Sprintf("%s[%s%s]", k.sluice("kernel."+name), k.args, typeArgs)
}

func (k *kernel) writeDefinitions(instances []instance) {
	define := "kernel.Define"
	if k.Reduces() {
		define = "reduction.Define"
	}
	var defs []string
	for _, in := range instances {
		fields := fmt.Sprintf("Name: %q, Host: %s%s, OpenCL: %s, Generated: 1,", in.name, k.host, in.typeArgs, in.program)
		if k.inside != "" {
			fields += fmt.Sprintf(" Inside: %s%s,", k.inside, in.typeArgs)
		}
		defs = append(defs, fmt.Sprintf("%s(%s{\n%s\n})", k.sluice(define), k.entryPoint("Spec", in.typeArgs), fields))
	}
	if k.typeArgs == "" {
		k.printf("var %s = %s\n\n", k.def, defs[0])
		return
	}
	all, def := k.declare(k.def+"s"), k.locals.fresh("def")
	k.printf("var %s = [...]any{\n%s,\n}\n\n", all, strings.Join(defs, ",\n"))
	k.printf("func %s%s() *%s {\n", k.def, k.typeParams, k.entryPoint("Def", k.typeArgs))
	k.printf("for _, %s := range &%s {\nif %[1]s, ok := %[1]s.(*%[3]s); ok {\nreturn %[1]s\n}\n}\nreturn nil\n}\n\n", def, all, k.entryPoint("Def", k.typeArgs))
}

// writeBatches gives the package's custom operators the method that lets package
// reduction apply them with no indirect call for each value.
func (k *kernel) writeBatches() {
	for _, p := range k.Params {
		if p.Role.Kind != source.Reducer {
			continue
		}
		op := source.Operator(p.Type())
		if op == nil || op.Obj().Pkg() != k.Obj.Pkg() || op.TypeArgs().Len() > 0 || k.batched[op.Obj().Pos()] {
			continue
		}
		if own, _, _ := types.LookupFieldOrMethod(op, true, nil, "CombineAll"); own != nil {
			continue
		}
		k.batched[op.Obj().Pos()] = true
		combine, _, _ := types.LookupFieldOrMethod(op, false, nil, "Combine")
		k.printf("// CombineAll combines each value into the element that at gives for it.\n")
		k.printf("func (op %s) CombineAll(into []%s, at []int, values []%[2]s) {\n", op.Obj().Name(), k.typeName(combine.(*types.Func).Signature().Results().At(0).Type()))
		k.printf("for j, k := range at {\ninto[k] = op.Combine(into[k], values[j])\n}\n}\n\n")
	}
}
