package ptxsim

import (
	"encoding/binary"
	"fmt"
	"sync"
)

// A space is a state space of PTX.
type space uint8

const (
	noSpace space = iota
	global
	shared
	local
	constant
	param
)

var spaces = map[string]space{".global": global, ".shared": shared, ".local": local, ".const": constant, ".param": param}

func (s space) String() string {
	return [...]string{"generic", "global", "shared", "local", "const", "param"}[s]
}

// addressedBy reports whether a register of type t can hold an address in s.
func (s space) addressedBy(t scalar) bool {
	return t.integral() && (t.bits == 64 || t.bits == 32 && s != global)
}

// Each variable has a window of addresses to itself, so an address tells which
// variable it points into, and one that strays a little points into none.
const (
	windowBits      = 20
	maxVariables    = 1 << (32 - windowBits)
	maxVariableSize = 1 << (windowBits - 1)
	globalTables    = 0xf << 60 // where the windows of global tables begin
)

// unsized is the size of a dynamic shared array, which each launch chooses.
const unsized = -1

type variable struct {
	space       space
	address     uint64
	size, align int
	offset      int    // in the block's shared memory, the thread's local memory or the parameters
	table       []byte // the contents of a const or global variable
}

// place gives v an address in a window, with no more than its own alignment.
func (v *variable) place(window int) {
	v.address = uint64(window)<<windowBits + uint64(v.align)
	if v.space == global {
		v.address += globalTables
	}
}

// An access is the memory operand of a load, a store or an atomic operation.
// Its address is (base + offset) & mask.
type access struct {
	offset, mask uint64
	size         int // of the whole vector
	typ          scalar
	space        space
	atomic       bool   // whether it may meet other atomic accesses without a barrier
	data         []slot // the registers loaded or stored
}

// An allocation is an answer of [Launch.Memory].
type allocation struct {
	base uint64
	data []byte
}

// globalAtomics makes atomic operations atomic among concurrent launches.
var globalAtomics sync.Mutex

// transfer carries out an instruction that has an access.
func (b *block) transfer(t *thread, in *instruction) error {
	m, r := in.access, t.slots
	address := (r[in.a] + m.offset) & m.mask
	if address&uint64(m.size-1) != 0 {
		return fmt.Errorf("misaligned access of %d bytes at %v address %#x", m.size, m.space, address)
	}
	memory, offset := b.locate(t, m.space, address)
	if offset > uint64(len(memory)) || uint64(len(memory))-offset < uint64(m.size) {
		return fmt.Errorf("out-of-bounds access of %d bytes at %v address %#x", m.size, m.space, address)
	}
	if in.op != opLoad && address >= globalTables {
		return fmt.Errorf("write to a read-only table at global address %#x", address)
	}
	memory = memory[offset:][:m.size]
	var before [16]byte
	if m.space == shared && in.op == opStore {
		copy(before[:], memory)
	}

	size := m.typ.size()
	switch in.op {
	case opLoad:
		for i, s := range m.data {
			r[s] = m.typ.extend(read(memory[i*size:], size))
		}
	case opStore:
		for i, s := range m.data {
			write(memory[i*size:], size, r[s])
		}
	default:
		globalAtomics.Lock()
		old := read(memory, size)
		write(memory, size, in.eval(old, r[in.b], r[in.c]))
		globalAtomics.Unlock()
		r[in.d] = old
	}
	if m.space != shared {
		return nil
	}
	start := b.variables[address>>windowBits].offset + int(offset)
	return b.races.record(t.index, in, start, before[:m.size], memory)
}

// locate returns the variable or allocation that an address may lie in, and
// the address's offset from its start. The caller checks the bounds.
func (b *block) locate(t *thread, s space, address uint64) (memory []byte, offset uint64) {
	window := address >> windowBits
	if s == global {
		if address < globalTables {
			a := b.allocation(address)
			return a.data, address - a.base
		}
		window -= globalTables >> windowBits
	}
	if window >= uint64(len(b.variables)) || b.variables[window].space != s {
		return nil, 0
	}
	v := &b.variables[window]
	switch s {
	case shared:
		memory = b.shared
	case local:
		memory = t.local
	case param:
		memory = b.launch.Params
	default:
		memory = v.table
	}
	return memory[v.offset:][:v.size], address - v.address
}

// allocation asks the launch about each allocation only once.
func (b *block) allocation(address uint64) (a allocation) {
	for _, known := range b.allocations {
		if address-known.base < uint64(len(known.data)) {
			return known
		}
	}
	if b.launch.Memory != nil {
		a.base, a.data = b.launch.Memory(address)
		b.allocations = append(b.allocations, a)
	}
	return a
}

func read(memory []byte, size int) uint64 {
	switch size {
	case 1:
		return uint64(memory[0])
	case 2:
		return uint64(binary.LittleEndian.Uint16(memory))
	case 4:
		return uint64(binary.LittleEndian.Uint32(memory))
	}
	return binary.LittleEndian.Uint64(memory)
}

func write(memory []byte, size int, v uint64) {
	switch size {
	case 1:
		memory[0] = byte(v)
	case 2:
		binary.LittleEndian.PutUint16(memory, uint16(v))
	case 4:
		binary.LittleEndian.PutUint32(memory, uint32(v))
	default:
		binary.LittleEndian.PutUint64(memory, v)
	}
}

func fillWithPoison(memory []byte) {
	if len(memory) > 0 {
		memory[0] = poisonByte
	}
	for n := 1; n < len(memory); n *= 2 {
		copy(memory[n:], memory[:n])
	}
}
