package ptxsim

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// maxStaticShared is the most shared memory that a kernel may declare.
const maxStaticShared = 48 << 10

// A parser reads a module in one pass. Code, variables, slots and local memory
// accumulate as functions are defined. A kernel keeps a copy of them with its
// own additions, which the parser then forgets.
type parser struct {
	scanner
	target    int // the number in sm_52
	kernels   map[string]*Kernel
	functions map[string]*routine
	scopes    []map[string]*symbol
	code      []instruction
	variables []variable
	nextSlot  slot
	nextLocal int

	// These describe the body being read.
	kernel    *Kernel // nil in a function
	body      *routine
	constants map[uint64]slot
	labels    map[string]int
	branches  []branch
	guard     guard // of the current statement
}

// A branch is an instruction whose label may not be defined yet.
type branch struct {
	position int
	label    string
}

// Parse decodes a module. An error names the line at fault.
func Parse(text string) (*Module, error) {
	p := &parser{
		scanner:   newScanner(text),
		kernels:   map[string]*Kernel{},
		functions: map[string]*routine{},
		variables: []variable{{}}, // No variable is near address zero.
		nextSlot:  fixedSlots,
	}
	p.openScope()
	p.header()
	for p.token != "" {
		p.definition()
	}
	if p.err != nil {
		return nil, p.err
	}
	return &Module{p.kernels}, nil
}

func (p *parser) header() {
	p.expect(".version")
	if version, err := strconv.ParseFloat(p.next(), 64); err != nil || version < 7 {
		p.fail("the version must be 7.0 or later")
	}
	p.expect(".target")
	number, ok := strings.CutPrefix(p.next(), "sm_")
	p.target, _ = strconv.Atoi(number)
	if !ok || p.target < 52 {
		p.fail("the target must be sm_52 or later")
	}
	p.expect(".address_size")
	p.expect("64")
}

func (p *parser) definition() {
	p.accept(".visible")
	switch word := p.next(); word {
	case ".entry":
		p.entry()
	case ".func":
		p.function()
	case ".const", ".global":
		p.table(spaces[word])
	case ".extern":
		p.expect(".shared")
		name, t, v := p.declarator(shared)
		if v.size != unsized || t != b8 {
			p.fail("%s must be an array of .b8 with no length", name)
		}
		p.addVariable(name, v)
		p.expect(";")
	case ".pragma":
		p.pragma()
	default:
		p.fail("unknown directive %q", word)
	}
}

func (p *parser) pragma() {
	if !strings.HasPrefix(p.next(), `"`) {
		p.fail(".pragma needs a string")
	}
	p.expect(";")
}

func (p *parser) entry() {
	variables := len(p.variables)
	k := &Kernel{name: p.routineName()}
	p.beginRoutine(k)
	p.parenthesized(func() {
		p.expect(".param")
		v := p.allocate(param, &k.paramSize)
		k.Params = append(k.Params, Param{v.offset, v.size})
	})
	for strings.HasPrefix(p.token, ".") {
		p.tuning(k)
	}
	p.finishRoutine()
	k.body, k.Local = p.body, p.body.localNeed()
	k.code, k.variables = slices.Clone(p.code), slices.Clone(p.variables)
	p.code, p.variables = p.code[:k.body.start], p.variables[:variables]
	p.kernels[k.name] = k
}

// tuning reads a directive that stands between a kernel's parameters and its body.
func (p *parser) tuning(k *Kernel) {
	switch word := p.next(); word {
	case ".maxntid", ".reqntid":
		var extents []int
		p.list(func() { extents = append(extents, p.count()) })
		if len(extents) > 3 || k.MaxThreads != 0 {
			p.fail("a kernel takes one .maxntid or .reqntid, of up to three extents")
		}
		shape := [3]int{1, 1, 1}
		copy(shape[:], extents)
		k.MaxThreads = volume(shape)
		if word == ".reqntid" {
			k.Required = shape
		}
	case ".minnctapersm":
		p.count()
	case ".pragma":
		p.pragma()
	default:
		p.fail("unknown directive %q", word)
	}
}

func (p *parser) function() {
	p.beginRoutine(nil)
	f := p.body
	f.returnTo = p.newSlot(poison)
	f.results = p.formals()
	name := p.routineName()
	f.params = p.formals()
	p.finishRoutine()
	p.nextSlot, p.nextLocal = f.endSlot(), f.localEnd
	p.functions[name] = f
}

// formals reads a function's parameters or results.
func (p *parser) formals() (list []operand) {
	p.parenthesized(func() {
		p.expect(".reg")
		o := operand{p.scalar(), p.newSlot(poison)}
		p.declare(p.name(), &symbol{operand: o})
		list = append(list, o)
	})
	return list
}

func (p *parser) routineName() string {
	name := p.name()
	if p.kernels[name] != nil || p.functions[name] != nil {
		p.fail("%s is declared twice", name)
	}
	return name
}

func (p *parser) beginRoutine(k *Kernel) {
	p.kernel = k
	p.body = &routine{start: len(p.code), firstSlot: p.nextSlot, localStart: p.nextLocal, localEnd: p.nextLocal}
	p.constants, p.labels, p.branches = map[uint64]slot{}, map[string]int{}, nil
	p.openScope()
}

// finishRoutine reads a body and resolves its branches.
func (p *parser) finishRoutine() {
	p.expect("{")
	p.statements()
	p.closeScope()
	p.ret()
	for _, b := range p.branches {
		in := &p.code[b.position]
		target, ok := p.labels[b.label]
		if !ok {
			p.line = in.line
			p.fail("undeclared label %s", b.label)
		}
		in.target = target
	}
}

// statements reads up to and including a closing brace.
func (p *parser) statements() {
	for p.token != "}" && p.token != "" {
		switch word := p.next(); {
		case word == "{":
			p.openScope()
			p.statements()
			p.closeScope()
		case word == ".reg":
			p.registers()
		case word == ".local":
			p.allocate(local, &p.body.localEnd)
			p.expect(";")
		case word == ".shared" && p.kernel != nil:
			p.allocate(shared, &p.kernel.Shared)
			if p.kernel.Shared > maxStaticShared {
				p.fail("static shared memory exceeds %d bytes", maxStaticShared)
			}
			p.expect(";")
		case word == ".pragma":
			p.pragma()
		case p.token == ":":
			if _, ok := p.labels[word]; ok {
				p.fail("%s is declared twice", word)
			}
			p.labels[word] = len(p.code)
			p.next()
		default:
			p.statement(word)
		}
	}
	p.expect("}")
}

func (p *parser) registers() {
	t := p.scalar()
	p.list(func() {
		name := p.name()
		if !p.accept("<") {
			p.declare(name, &symbol{operand: operand{typ: t}})
			return
		}
		if !p.accept("0") {
			for i := range p.count() {
				p.declare(name+strconv.Itoa(i), &symbol{operand: operand{typ: t}})
			}
		}
		p.expect(">")
	})
	p.expect(";")
}

// declarator reads the alignment, element type, name and length of a variable.
func (p *parser) declarator(s space) (name string, t scalar, v variable) {
	v = variable{space: s, align: 1}
	if p.accept(".align") {
		v.align = p.count()
	}
	t, name = p.scalar(), p.name()
	v.size, v.align = t.size(), max(v.align, t.size())
	if p.accept("[") {
		if p.token == "]" {
			v.size = unsized
		} else {
			v.size *= p.count()
		}
		p.expect("]")
	}
	switch {
	case bits.OnesCount(uint(v.align)) != 1:
		p.fail("the alignment of %s is not a power of two", name)
	case v.size == 0 || v.size > maxVariableSize:
		p.fail("the size of %s is out of range", name)
	}
	return name, t, v
}

// allocate reads a variable and places it after *end, which it advances.
func (p *parser) allocate(s space, end *int) variable {
	name, _, v := p.declarator(s)
	if v.size == unsized {
		p.fail("%s needs a length", name)
	}
	v.offset = (*end + v.align - 1) &^ (v.align - 1)
	*end = v.offset + v.size
	p.addVariable(name, v)
	return v
}

// table reads a read-only array. Elements that it does not list are zero.
func (p *parser) table(s space) {
	name, t, v := p.declarator(s)
	p.expect("=")
	p.expect("{")
	p.list(func() {
		v.table = binary.LittleEndian.AppendUint64(v.table, p.immediate(t))[:len(v.table)+t.size()]
	})
	p.expect("}")
	if v.size == unsized {
		v.size = len(v.table)
	}
	if len(v.table) > min(v.size, maxVariableSize) {
		p.fail("%s has too many elements", name)
		return
	}
	v.table = append(v.table, make([]byte, v.size-len(v.table))...)
	p.addVariable(name, v)
	p.expect(";")
}

func (p *parser) addVariable(name string, v variable) {
	if len(p.variables) == maxVariables {
		p.fail("there are too many variables")
	}
	v.place(len(p.variables))
	p.variables = append(p.variables, v)
	p.declare(name, &symbol{variable: &v})
}
