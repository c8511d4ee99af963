package ptxsim

// A slot is an index into a thread's registers and immediates.
type slot int32

// Every thread begins with these slots. An operand that an instruction does
// not have is slotZero.
const (
	slotZero slot = iota
	slotLane
	slotDynamicShared
	slotTid
	slotNtid   = slotTid + 3
	slotCtaid  = slotNtid + 3
	slotNctaid = slotCtaid + 3
	fixedSlots = slotNctaid + 3
)

var specialRegisters = map[string]slot{
	"%laneid": slotLane, "%dynamic_smem_size": slotDynamicShared,
	"%tid.x": slotTid, "%tid.y": slotTid + 1, "%tid.z": slotTid + 2,
	"%ntid.x": slotNtid, "%ntid.y": slotNtid + 1, "%ntid.z": slotNtid + 2,
	"%ctaid.x": slotCtaid, "%ctaid.y": slotCtaid + 1, "%ctaid.z": slotCtaid + 2,
	"%nctaid.x": slotNctaid, "%nctaid.y": slotNctaid + 1, "%nctaid.z": slotNctaid + 2,
}

type opcode uint8

const (
	opEval       opcode = iota // d = eval(a, b, c)
	opBranch                   // jump to target
	opEnter                    // give callee a fresh frame
	opCall                     // save the next position in d, and jump to target
	opReturn                   // jump to the position in a
	opLoad                     // read from the address in a
	opStore                    // write to the address in a
	opAtomic                   // d = [a], and then [a] = eval(d, b, c)
	opCollective               // wait for other lanes of the warp
	opBarrier
	opExit
	opTrap
)

// An evaluator computes an instruction's result. The bits of an operand or a
// result that lie above its type's width mean nothing.
type evaluator func(a, b, c uint64) uint64

// A guard lets an instruction run if the low bit of a slot equals want. The
// zero guard always does.
type guard struct {
	slot slot
	want uint8
}

type instruction struct {
	eval       evaluator
	d, a, b, c slot
	guard      guard
	op         opcode
	line       int32
	target     int
	access     *access
	reduces    bool // a barrier has an operand and a result
	collective *collective
	callee     *routine
}

// A routine is the body of a kernel or a function. Its frame is one range of
// a thread's slots and one range of its local memory.
type routine struct {
	start     int // the position of its first instruction
	firstSlot slot
	initial   []uint64 // poison for each register, and the value of each immediate

	localStart, localEnd int
	calleeLocal          int // the most local memory that any of its calls needs

	params, results []operand
	returnTo        slot
	waits           bool // whether it, or a callee, waits for other threads
}

// localNeed returns the bytes of local memory that r and its callees hold at once.
func (r *routine) localNeed() int { return r.localEnd - r.localStart + r.calleeLocal }

// endSlot returns the first slot after r's frame.
func (r *routine) endSlot() slot { return r.firstSlot + slot(len(r.initial)) }
