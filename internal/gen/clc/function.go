package clc

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/gen/source"
)

// A signature is what the callers of a translated function need to know.
type signature struct {
	results []value // only their types and what they refer to
	fails   bool    // it returns a trap code
	effects effects
	local   string // the type of its local memory, if it is the body of a work-group kernel
}

// direct reports whether the function returns its result as C does.
func (s *signature) direct() bool { return len(s.results) == 1 && !s.fails }

// effects is a set of things that code does besides computing its results.
type effects uint8

const (
	readsShared   effects = 1 << iota // memory that another item could write
	writesShared                      // memory that another item could read
	writesPrivate                     // through a slice or pointer
)

// A request asks for one translation of a function.
type request struct {
	*source.Func
	typeArgs  []types.Type
	args      []value // only their types and what they refer to
	unchecked bool
	proven    []source.Access // these need no check
	group     []int           // the size, if this is the body of a work-group kernel
}

// A function is the state of a translation. Some facts, such as whether it can
// fail, affect code that comes before the place that reveals them. So it is
// translated again until a pass learns nothing.
type function struct {
	*Program
	request
	signature
	info    *types.Info
	binding binding
	uses    map[types.Object]source.Use
	phases  *phases // nil outside the body of a work-group kernel

	referents map[*types.Var]memory  // what each variable can refer to
	mutations map[ast.Stmt]token.Pos // the end of a statement's last call that changes memory

	pass
}

// pass is the part of a function's state that starts afresh each time.
type pass struct {
	again    bool
	lines    []string
	locals   names
	temps    int
	vars     map[*types.Var]value
	stmt     ast.Stmt // being translated
	targets  []*target
	snapshot bool // operands must outlast assignments to their variables
}

// translate declares a function.
func (p *Program) translate(pos token.Pos, r request) *decl {
	if err := r.Check(); err != nil {
		panic(err)
	}
	key := fmt.Sprintf("%p %v %v %v %d", r.Func, r.typeArgs, r.unchecked, r.group, len(r.proven))
	for _, arg := range r.args {
		key += fmt.Sprint(" ", arg.to.space, arg.to.readOnly != "")
	}
	if p.active[r.Func] {
		unsupported(pos, "recursion", "write "+r.Obj.Name()+" as a loop, with an array for a stack if it needs one")
	}
	p.active[r.Func] = true
	defer delete(p.active, r.Func)
	return p.declare(key, instanceName(r.Obj, r.typeArgs)+"_fn", func(d *decl) string {
		f := p.newFunction(r)
		for {
			d.deps, d.needs = nil, 0
			if text := f.run(d.name); !f.again {
				d.fn = &f.signature
				return text
			}
		}
	})
}

// instanceName returns a name in ASCII for a function with its type arguments.
func instanceName(fn *types.Func, typeArgs []types.Type) string {
	name := fn.Name()
	for _, t := range typeArgs {
		name += "_" + types.TypeString(t, func(*types.Package) string { return "" })
	}
	return ascii(name)
}

func (p *Program) newFunction(r request) *function {
	sig := r.Obj.Signature()
	f := &function{
		Program: p, request: r, info: r.Info(), uses: r.Uses(), binding: bind(sig.TypeParams(), r.typeArgs),
		referents: make(map[*types.Var]memory), mutations: make(map[ast.Stmt]token.Pos),
	}
	if sig.Recv() != nil {
		f.binding = bind(sig.RecvTypeParams(), r.typeArgs)
	}
	if r.group != nil {
		f.phases = newPhases(r.group)
	}
	for v := range sig.Results().Variables() {
		f.results = append(f.results, value{typ: f.binding.apply(v.Type())})
	}
	return f
}

// run is one pass. A refusal stands only if nothing was learned before it.
func (f *function) run(name string) string {
	f.pass = pass{locals: make(names), vars: make(map[*types.Var]value)}
	defer func() {
		if f.again {
			refusal(recover())
		}
	}()
	if g := f.phases; g != nil && g.moved {
		clear(f.referents)
	}
	params := f.parameters()
	sig := f.Obj.Signature()
	for v := range sig.Results().Variables() {
		if v.Name() != "" {
			f.defineZero(v)
		}
	}
	if f.phases != nil {
		params = append(params, f.groupBody(name))
	} else {
		f.block(f.Decl.Body.List)
	}
	result := "void"
	switch {
	case f.direct():
		result = f.typeOfValue(f.Decl.Type.Results.Pos(), f.results[0])
	case f.fails:
		result = "uint"
		if len(f.results) == 0 && f.phases == nil {
			f.emit("return 0;")
		}
	}
	for i, r := range f.results {
		if !f.direct() {
			params = append(params, declaration(f.typeOfValue(sig.Results().At(i).Pos(), r), fmt.Sprint("*r", i)))
		}
	}
	if params == nil {
		params = []string{"void"}
	}
	head := fmt.Sprintf("static inline %s(%s) {", declaration(result, name), strings.Join(params, ", "))
	return indent(slices.Concat([]string{head}, f.lines, []string{"}"}))
}

func (f *function) parameters() (list []string) {
	sig := f.Obj.Signature()
	vars := slices.Collect(sig.Params().Variables())
	if sig.Recv() != nil {
		vars = slices.Insert(vars, 0, sig.Recv())
	}
	for i, v := range vars {
		f.referents[v] = f.merge(v.Pos(), f.referents[v], f.args[i].to)
		x := f.variable(v)
		list = append(list, declaration(f.typeOfValue(v.Pos(), x), x.c))
	}
	return list
}

func declaration(ctype, name string) string {
	if strings.HasSuffix(ctype, "*") {
		return ctype + name
	}
	return ctype + " " + name
}

func (f *function) emit(format string, args ...any) {
	f.lines = append(f.lines, fmt.Sprintf(format, args...))
}

// capture returns the lines that do emits, in place of emitting them.
func (f *function) capture(do func()) []string {
	outer := f.lines
	f.lines = nil
	do()
	inner := f.lines
	f.lines = outer
	return inner
}

// fresh returns a new name for a temporary or a label.
func (f *function) fresh(prefix string) string {
	f.temps++
	return fmt.Sprint(prefix, f.temps)
}

// The codes of port.Traps.
const (
	trapIndex  = "SLUICE_INDEX"
	trapDivide = "SLUICE_DIVIDE"
	trapShift  = "SLUICE_SHIFT"
)

// check fails with a trap if a condition holds.
func (f *function) check(trap, format string, args ...any) {
	if f.unchecked {
		return
	}
	f.declare("traps", "traps", func(*decl) string {
		return fmt.Sprintf("enum { %s = 1, %s = 2, %s = 3 };", trapIndex, trapDivide, trapShift)
	})
	f.failIf(fmt.Sprintf(format, args...), trap)
}

// failIf leaves the function, or the phase, with a code if a condition holds.
func (f *function) failIf(condition, code string) {
	if !f.fails {
		f.fails, f.again = true, true
	}
	switch g := f.phases; {
	case g == nil:
		f.emit("if (%s) return %s;", condition, code)
	case g.open == nil:
		f.emit("if (%s) { %s }", condition, g.jump(code))
	default:
		f.emit("if (%s) { %s }", condition, g.open.fail(code))
	}
}

// note records effects.
func (f *function) note(pos token.Pos, e effects) {
	f.effects |= e
	if f.atGroupLevel() {
		f.noteInGroup(pos, e)
	}
}

func (f *function) ret(s *ast.ReturnStmt) {
	if g := f.phases; g != nil {
		if g.open != nil {
			unsupported(s.Pos(), "a return inside a phase", "use continue to end one item's part, or return after the loop")
		}
		f.emit("%s", g.jump(g.exit))
		return
	}
	values := f.exprs(s.Results)
	if len(s.Results) == 0 {
		for v := range f.Obj.Signature().Results().Variables() {
			values = append(values, f.vars[v])
		}
	}
	for i, v := range values {
		if v.to.space == private {
			unsupported(s.Pos(), "returning a slice of, or a pointer to, a variable", "return the value, or an index")
		}
		f.results[i].to = f.merge(s.Pos(), f.results[i].to, v.to)
		if f.direct() {
			f.emit("return %s;", bare(v.c))
			return
		}
		f.emit("*r%d = %s;", i, bare(v.c))
	}
	if f.fails {
		f.emit("return 0;")
	} else {
		f.emit("return;")
	}
}
