package gen

import (
	"fmt"
	"go/types"
	"maps"
	"strings"

	"github.com/sluice/sluice/internal/emit/golang"
	"github.com/sluice/sluice/internal/gen/source"
	"github.com/sluice/sluice/internal/gen/translate"
	"github.com/sluice/sluice/internal/kir"
)

// A kernel is the Go code for one kernel, in the making.
type kernel struct {
	*output
	*source.Kernel
	args, reducers, def  string // declared at the top level
	typeParams, typeArgs string // with their brackets, if it is generic

	fields map[*types.Var]string // the name of each parameter
}

// An instance is a kernel with its type arguments.
type instance struct {
	*kir.Kernel
	typeArgs string
	manifest string
}

func (o *output) kernel(src *source.Kernel) *source.Error {
	if o.top[src.Constructor] {
		return source.Errorf(src.Decl.Name.Pos(), "the constructor's name, %s, is taken: add name=Other to the directive", src.Constructor)
	}
	o.top[src.Constructor] = true
	var instances []instance
	for _, args := range src.Instances() {
		ir, used, fault := translate.Kernel(o.Program, src, args)
		if fault != nil {
			return fault
		}
		manifest, err := o.Manifest(src, used)
		if err == nil {
			err = ir.Verify()
		}
		if err != nil {
			return source.Errorf(src.Decl.Pos(), "%v", err)
		}
		instances = append(instances, instance{ir, bracket(o.typeNames(args)), manifest})
		o.kernels = append(o.kernels, Kernel{ir, o.position(src.Decl.Pos())})
	}
	k := newKernel(o, src)
	k.writeConstructor()
	k.writeTypes()
	k.writeDefinitions(instances)
	k.writeBatches()
	return nil
}

func newKernel(o *output, src *source.Kernel) *kernel {
	name := src.Obj.Name()
	k := &kernel{output: o, Kernel: src, fields: make(map[*types.Var]string), args: o.Declare(name + "Args"), def: o.Declare(name + "Kernel")}
	if src.Reduces() {
		k.reducers = o.Declare(name + "Reducers")
	}
	taken := maps.Clone(o.top)
	maps.Copy(taken, o.inner)
	for _, p := range src.Params {
		if k.fields[p.Var] = p.Name(); p.Name() == "" || p.Name() == "_" {
			k.fields[p.Var] = taken.fresh("unused")
		}
	}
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
	param, field string // their types, and any tag of the field
	declare      string // a format for the field, from the parameter and the handler
}

func (k *kernel) supply(p source.Param) supply {
	if p.Role.Kind == source.Value {
		return supply{k.typeName(p.Type()), k.typeName(p.Type()), "%[1]s"}
	}
	if p.Role.Kind == source.Printer {
		return supply{"*" + k.sluice("stream.Stream"), k.sluice("stream.Printer"), "%s.Open(%s)"}
	}
	of := func(name string) string { return k.sluice(name) + "[" + k.typeName(p.Elem) + "]" }
	accessor, declare := "Writer", "%s."+p.Role.Access+"(%s)"
	if p.Role.ReadOnly() {
		accessor = "Reader"
	}
	switch p.Role.Kind {
	case source.Buffer:
		return supply{"*" + of("buffer.Buffer"), of("buffer." + accessor), declare}
	case source.Window: // its accessors are those of a buffer, so a tag asks for its shape
		return supply{"*" + of("buffer.Window"), of("buffer."+accessor) + " `sluice:\"window\"`", declare}
	case source.Image:
		return supply{"*" + of("buffer.Image"), of("buffer.Image" + accessor), declare}
	}
	return supply{param: "*" + of("buffer.Buffer"), field: k.typeName(p.Type().Underlying().(*types.Pointer).Elem())}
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
	k.writeComment(sizes)
	k.printf("func %s%s(%s) %s {\n", k.Constructor, k.typeParams, strings.Join(params, ", "), k.sluice("queue.Group"))
	k.printf("return func(%s *%s) {\n", h, k.sluice("queue.Handler"))
	k.printf("%s.Launch(%s, %s, %s%s{%s}%s)\n}\n}\n\n", def, h, k.space(sizes), k.args, k.typeArgs, strings.Join(fields, ", "), strings.Join(targets, ""))
}

// writeComment gives the constructor the kernel's own comment, under its own name.
func (k *kernel) writeComment(sizes []string) {
	text := fmt.Sprintf("%s returns a command that runs the kernel %s %s.", k.Constructor, k.Obj.Name(), k.describe(sizes))
	if own := k.Decl.Doc.Text(); own != "" {
		if rest, ok := strings.CutPrefix(own, k.Obj.Name()+" "); ok {
			own = k.Constructor + " " + rest
		}
		text = own + "\n" + text
	}
	for line := range strings.SplitSeq(text, "\n") {
		k.printf("// %s\n", line)
	}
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

// space returns the range to launch. That of a work-group kernel counts groups.
func (k *kernel) space(sizes []string) string {
	if sizes == nil {
		return k.sluice("queue.Range1") + "(1)"
	}
	return fmt.Sprintf("%s%d(%s)", k.sluice("queue.Range"), k.Dims, strings.Join(sizes, ", "))
}

func (k *kernel) writeTypes() {
	var args, reducers string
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
	var signature, defs []string
	for v := range k.Obj.Signature().Params().Variables() {
		signature = append(signature, k.typeName(v.Type()))
	}
	check := fmt.Sprintf("// If this does not compile, run go generate.\nvar _ func(%s) = %s%s\n\n", strings.Join(signature, ", "), k.Obj.Name(), k.typeArgs)
	var code strings.Builder
	defer func() { k.printf("%s", &code) }()
	for _, in := range instances {
		ir, portable, sources := k.Declare(in.Name+"IR"), k.Declare(in.Name+"Go"), k.Declare(in.Name+"Sources")
		fmt.Fprintf(&code, "const %s = `\n%s`\n\nconst %s = `\n%s`\n\n%s\n", sources, in.manifest, ir, in.Kernel, golang.Source(in.Kernel, portable, k))
		args := []string{ir, portable, sources}
		for i, m := range in.Reducers() {
			if m.Custom {
				operator, declarations := golang.Operator(in.Kernel, i, k)
				args = append(args, operator)
				code.WriteString(declarations)
			}
		}
		program := fmt.Sprintf("%s.New[%s%s](%s)", k.Import(source.Module+"kernel/abi"), k.args, in.typeArgs, strings.Join(args, ", "))
		defs = append(defs, fmt.Sprintf("%s(%s{\nName: %q, Generated: 2,\nProgram: %s,\n})", k.sluice(define), k.entryPoint("Spec", in.typeArgs), in.Name, program))
	}
	if k.typeArgs == "" {
		k.printf("var %s = %s\n\n%s", k.def, defs[0], check)
		return
	}
	all, def := k.Declare(k.def+"s"), maps.Clone(k.inner).fresh("def")
	k.printf("var %s = [...]any{\n%s,\n}\n\n", all, strings.Join(defs, ",\n"))
	k.printf("func %s%s() *%s {\n%s", k.def, k.typeParams, k.entryPoint("Def", k.typeArgs), check)
	k.printf("for _, %s := range &%s {\nif %[1]s, ok := %[1]s.(*%[3]s); ok {\nreturn %[1]s\n}\n}\nreturn nil\n}\n\n", def, all, k.entryPoint("Def", k.typeArgs))
}

// writeBatches gives the package's custom operators the method that lets package
// reduction apply them with no indirect call for each value.
func (k *kernel) writeBatches() {
	for _, p := range k.Params {
		if p.Role.Kind != source.Reducer {
			continue
		}
		operator, _ := source.Operator(p.Type())
		op, _ := types.Unalias(operator).(*types.Named)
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
