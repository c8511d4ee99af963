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

// phases is the state of translating the body of a work-group kernel.
//
// Code outside the phases must seem to run once for the group. Every item runs
// it, on its own copies of the variables, so all take the same path and meet at
// the same barriers. There are two exceptions. A variable that a phase changes
// lies in local memory. And a statement that changes memory which the items
// share is "solo": a phase that only the first item runs.
//
// An item that fails skips to the end of its phase. After the barrier all see
// its code and skip the rest. Phases use two places for the code in turn, so
// that reading one needs no barrier of its own.
type phases struct {
	size    []int
	shared  map[*types.Var]bool
	spread  map[*types.Var]bool // used otherwise than as one element for each item
	solo    map[ast.Node]bool
	holders map[ast.Stmt]bool // of barriers

	phasePass
}

type phasePass struct {
	skipping

	outer   map[*types.Var]bool // declared outside the phases
	own     map[*types.Var]bool // arrays of which each item keeps only its own element
	members []member            // of local memory
	open    *phase
	simple  ast.Node // the statement being translated, if it could be solo
	reads   bool     // code outside the phases reads shared memory
	moved   bool     // a variable went to local memory, so what refers to it is out of date
	traps   bool     // some phase can fail
}

type member struct {
	value
	name string
}

// A phase is code that ends with a barrier.
type phase struct {
	item  types.Object // the loop's variable
	solo  bool
	end   string
	fails bool
}

func (p *phase) fail(code string) string {
	p.fails = true
	return fmt.Sprintf("atomic_max(&shared->trap[turn], %s); goto %s;", code, p.end)
}

const (
	barrier = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"
	// awaitReaders stands for a barrier that is needed only if code outside the
	// phases reads shared memory, which is known at the end.
	awaitReaders = "await readers"
)

func newPhases(size []int) *phases {
	return &phases{
		size: size, shared: make(map[*types.Var]bool), spread: make(map[*types.Var]bool), solo: make(map[ast.Node]bool),
		holders: make(map[ast.Stmt]bool),
	}
}

func (f *function) atGroupLevel() bool { return f.phases != nil && f.phases.open == nil }

// groupBody translates the body, and returns its parameter for local memory.
func (f *function) groupBody(name string) string {
	g := f.phases
	g.phasePass = phasePass{outer: make(map[*types.Var]bool), own: make(map[*types.Var]bool)}
	for v := range f.vars {
		g.outer[v] = true
	}
	g.hop, g.exit = f.fresh("hop"), g.place()
	body := f.capture(func() {
		f.block(f.Decl.Body.List)
		f.land()
	})
	f.declareSkip()
	f.emit("uint item = get_local_id(0) + %d * (get_local_id(1) + get_local_size(1) * get_local_id(2));", g.size[0])
	if g.traps {
		f.emit("uint turn = 0;")
		f.emit("if (item == 0) shared->trap[0] = shared->trap[1] = 0;")
		f.emit(barrier)
	}
	for _, line := range body {
		if line == awaitReaders && g.reads {
			line = barrier
		}
		if line != awaitReaders && (line != barrier || f.lines[len(f.lines)-1] != barrier) {
			f.lines = append(f.lines, line)
		}
	}
	if f.fails {
		f.emit("return skip == %d ? 0 : skip;", g.exit)
	}
	if f.again {
		return ""
	}
	f.local = f.typedef(name+"_shared", func() string {
		var members []string
		for _, m := range g.members {
			members = append(members, declaration(f.typeOfValue(m.root.Pos(), m.value), m.name)+";")
		}
		return strings.Join(append(members, "uint trap[2];"), " ")
	})
	return "local " + f.local + " *shared"
}

// learn adds a fact that the next pass needs.
func learn[K comparable](f *function, facts map[K]bool, key K) {
	if !facts[key] {
		facts[key], f.again = true, true
	}
}

func (f *function) noteInGroup(pos token.Pos, e effects) {
	g := f.phases
	switch {
	case e&writesShared == 0:
		g.reads = g.reads || e&readsShared != 0
	case g.simple == nil:
		unsupported(pos, "changing shared memory in a condition or range clause outside a phase", "do it in a statement of its own")
	default:
		learn(f, g.solo, g.simple)
	}
}

// mention records a use of a whole variable.
func (f *function) mention(pos token.Pos, v value) {
	if f.phases.own[v.root] {
		learn(f, f.phases.spread, v.root)
	}
	if v.home.space == local {
		f.note(pos, readsShared)
	}
}

// touch records that a place is changed, or has its address taken.
func (f *function) touch(pos token.Pos, place value) {
	g, v := f.phases, place.root
	if g == nil || !g.outer[v] || g.own[v] || g.open == nil && f.uses[v]&source.Addressed == 0 {
		return
	}
	if v.Kind() == types.ParamVar {
		unsupported(pos, "changing parameter "+v.Name()+" in a phase, or taking its address,", "copy it to a variable first")
	}
	g.moved = g.moved || !g.shared[v]
	learn(f, g.shared, v)
}

// defineShared declares v in local memory, if it belongs there.
func (f *function) defineShared(v *types.Var) bool {
	g := f.phases
	if g.open != nil && !g.open.solo {
		return false
	}
	if g.outer[v] = true; g.open == nil && !g.shared[v] {
		return false
	}
	x := f.variable(v)
	g.members = append(g.members, member{x, x.c})
	x.c, x.home.space = "shared->"+x.c, local
	f.vars[v] = x
	return true
}

// defineZeroInGroup declares a variable outside the phases, and reports whether
// it is of a kind that needs more than a private copy.
func (f *function) defineZeroInGroup(v *types.Var) bool {
	g := f.phases
	if elem := g.perItem(f.binding.apply(v.Type())); elem != nil && !g.spread[v] {
		g.own[v] = true
		f.emit("%s %s = %s;", f.plain(v.Pos(), elem), f.variable(v).c, bare(f.zero(v.Pos(), elem, memory{}).c))
		return true
	}
	if !f.defineShared(v) {
		return false
	}
	x, items := f.vars[v], 1
	for _, n := range g.size {
		items *= n
	}
	count := elements(x.typ)
	for array, ok := x.typ.Underlying().(*types.Array); ok; array, ok = x.typ.Underlying().(*types.Array) {
		x = f.element(v.Pos(), x, fmt.Sprintf("i / %d %% %d", elements(array.Elem()), array.Len()))
	}
	f.stop(awaitReaders)
	f.emit("for (uint i = item; i < %d; i += %d) %s = %s;", count, items, x.c, bare(f.zero(v.Pos(), x.typ, x.to).c))
	f.stop(barrier)
	return true
}

// elements counts through all the dimensions of an array, and is 1 for other types.
func elements(t types.Type) int64 {
	if array, ok := t.Underlying().(*types.Array); ok {
		return array.Len() * elements(array.Elem())
	}
	return 1
}

// perItem returns the element type if t is an array in the shape of the group.
func (g *phases) perItem(t types.Type) types.Type {
	for _, n := range slices.Backward(g.size) {
		array, ok := t.Underlying().(*types.Array)
		if !ok || array.Len() != int64(n) {
			return nil
		}
		t = array.Elem()
	}
	return t
}

// ownElement translates a[it.Y][it.X] and the like to a private variable, for an
// array that is never used in any other way.
func (f *function) ownElement(e *ast.IndexExpr) (value, bool) {
	g := f.phases
	if g == nil || g.open == nil || g.open.item == nil {
		return value{}, false
	}
	var x ast.Expr = e
	for d := range g.size {
		index, ok := ast.Unparen(x).(*ast.IndexExpr)
		if !ok || !f.isItem(index.Index, d) {
			return value{}, false
		}
		x = index.X
	}
	id, _ := ast.Unparen(x).(*ast.Ident)
	v, _ := f.info.Uses[id].(*types.Var)
	element := f.vars[v]
	element.typ = f.typeOf(e)
	return element, g.own[v]
}

// itemLimit returns the group's size in the dimension whose index e is, or zero.
func (f *function) itemLimit(e ast.Expr) int64 {
	if g := f.phases; g != nil && g.open != nil && g.open.item != nil {
		for d, n := range g.size {
			if f.isItem(e, d) {
				return int64(n)
			}
		}
	}
	return 0
}

// isItem reports whether e is the open phase's index in a dimension.
func (f *function) isItem(e ast.Expr, d int) bool {
	if field, ok := ast.Unparen(e).(*ast.SelectorExpr); ok && field.Sel.Name == "XYZ"[d:d+1] {
		e = field.X
	}
	id, _ := ast.Unparen(e).(*ast.Ident)
	return f.info.Uses[id] == f.phases.open.item
}

// simple translates a statement that holds no other.
func (f *function) simple(s ast.Node, do func()) {
	switch g := f.phases; {
	case !f.atGroupLevel():
		do()
	case g.solo[s]:
		f.inPhase(&phase{solo: true}, "if (item == 0) {", do)
	default:
		g.simple = s
		do()
		g.simple = nil
	}
}

func (f *function) phase(s *ast.RangeStmt, t *target) {
	receiver, _ := ast.Unparen(ast.Unparen(ast.Unparen(s.X).(*ast.CallExpr).Fun).(*ast.SelectorExpr).X).(*ast.Ident)
	switch {
	case f.phases == nil:
		unsupported(s.Pos(), "a phase in a helper function", "range over Items in the kernel, and call the helper inside the loop")
	case f.phases.open != nil:
		unsupported(s.Pos(), "a phase inside a phase", "end the first loop before the second, or range over the group's Size")
	case f.info.Uses[receiver] != f.Obj.Signature().Params().At(0) || f.uses[f.info.Uses[receiver]]&source.Changed != 0:
		unsupported(s.X.Pos(), "a phase of a copied or changed group", "call Items on the kernel's first parameter, and leave that as it is")
	case s.Tok == token.ASSIGN || t.label != "":
		unsupported(s.Pos(), "a phase with a label or an outer variable", "write for it := range g.Items()")
	}
	t.phase, t.posts, t.skips = true, true, false
	p := new(phase)
	f.inPhase(p, "{", func() {
		if id, ok := s.Key.(*ast.Ident); ok && id.Name != "_" {
			p.item = f.info.Defs[id]
			f.defineItem(p.item.(*types.Var))
		}
		f.loopBody(s.Body, t)
	})
}

func (f *function) defineItem(v *types.Var) {
	if f.uses[v]&source.Changed != 0 {
		unsupported(v.Pos(), "changing the index of a phase, or taking its address,", "copy it to another variable")
	}
	// The remainder changes nothing, but lets the compiler drop checks.
	f.define(v, f.point(v, v.Type(), func(d int) string {
		return fmt.Sprintf("(long)(get_local_id(%d) %% %d)", d, f.phases.size[d])
	}))
}

func (f *function) inPhase(p *phase, opening string, do func()) {
	g := f.phases
	f.stop(awaitReaders)
	p.end, g.open = g.hop, p
	f.emit("%s", opening)
	do()
	f.emit("}")
	g.open = nil
	if !p.fails {
		f.stop(barrier)
		return
	}
	g.traps = true
	f.stop(barrier, "if (shared->trap[turn]) skip = shared->trap[turn];", "turn ^= 1;")
}
