package kir

import "math"

// compute adds an instruction that [Op.Computes], in its simplest form.
func (b *Builder) compute(in *Instr) *Instr {
	var bits [3]uint64
	var ranges [3]Interval
	constant := true
	for i, arg := range in.Args {
		bits[i], ranges[i], constant = arg.Aux, arg.Range, constant && arg.Op == Const
	}
	if constant {
		if result, ok := Eval(in, bits); ok {
			return b.Const(in.Type, result)
		}
	} else if in.Op.commutes() && in.Args[0].Op == Const {
		return b.Op(in.Op, in.Args[1], in.Args[0])
	}
	if in.Range = Bound(in, ranges); in.Range.Lo == in.Range.Hi && !in.Type.IsFloat() {
		return b.Const(in.Type, uint64(in.Range.Lo))
	}
	if simpler := b.fold(in); simpler != nil {
		return simpler
	}
	return b.once(in)
}

// fold returns a simpler way to the same value, or nil.
func (b *Builder) fold(in *Instr) *Instr {
	x := in.Args[0]
	switch {
	case in.Op == Convert:
		return b.foldConversion(in.Type, x)
	case in.Op == Select:
		return b.foldSelect(x, in.Args[1], in.Args[2])
	case (in.Op == Bitcast || in.Op == Not || in.Op == Neg) && x.Op == in.Op:
		return x.Args[0]
	case x.Type == F64 && in.Op != Div:
		return b.foldWidened(in)
	case len(in.Args) != 2:
		return nil
	case x.Type.IsFloat():
		return b.foldFloat(in.Op, x, in.Args[1])
	case x == in.Args[1]:
		return b.foldSame(in.Op, x)
	case in.Op == Add:
		return b.foldSum(x, in.Args[1])
	case in.Op == Sub:
		return b.foldDifference(x, in.Args[1])
	case in.Op == Min || in.Op == Max:
		return foldExtreme(in.Op, x, in.Args[1])
	case in.Args[1].Op == Const:
		return b.foldConstant(in.Op, x, in.Args[1])
	}
	return nil
}

func (b *Builder) foldConversion(to Type, x *Instr) *Instr {
	if x.Type == to {
		return x
	}
	if x.Op != Convert {
		return nil
	}
	inner := x.Args[0]
	keepsValue := inner.Type == F32 && x.Type == F64 || inner.Type.IsInt() && x.Type.IsInt() && inner.Fits(x.Type)
	keepsLowBits := inner.Type.IsInt() && x.Type.IsInt() && to.IsInt() && to.Size() <= x.Type.Size()
	if keepsValue || keepsLowBits {
		return b.Convert(to, inner)
	}
	return nil
}

func (b *Builder) foldSelect(condition, yes, no *Instr) *Instr {
	switch {
	case condition.Op == Const:
		return [2]*Instr{no, yes}[condition.Aux]
	case condition.Op == Not:
		return b.Op(Select, condition.Args[0], no, yes)
	case yes == no:
		return yes
	case yes.Type != Bool:
		return nil
	case no == condition, no.Op == Const && no.Aux == 0:
		return b.Op(And, condition, yes)
	case yes == condition, yes.Op == Const && yes.Aux == 1:
		return b.Op(Or, condition, no)
	case no.Op == Const:
		return b.Op(Or, b.Op(Not, condition), yes)
	case yes.Op == Const:
		return b.Op(And, b.Op(Not, condition), no)
	}
	return nil
}

// Narrow returns the F32 that equals an F64, or nil if that is not known to exist.
func (b *Builder) Narrow(x *Instr) *Instr {
	if value := F64.Float(x.Aux); x.Op == Const && (float64(float32(value)) == value || math.IsNaN(value)) {
		return b.Convert(F32, x)
	}
	if x.Op == Convert && x.Args[0].Type == F32 {
		return x.Args[0]
	}
	return nil
}

// foldWidened does in float32 an operation that rounds nothing, if its operands came
// from there. Go has its maths only in float64, which some devices lack.
func (b *Builder) foldWidened(in *Instr) *Instr {
	if exact := in.Op.Compares() || Min <= in.Op && in.Op <= RoundEven && in.Op != Sqrt; !exact {
		return nil
	}
	var args []*Instr
	for _, arg := range in.Args {
		if arg = b.Narrow(arg); arg == nil {
			return nil
		}
		args = append(args, arg)
	}
	return b.Convert(in.Type, b.Op(in.Op, args...))
}

// foldFloat multiplies in place of dividing by a power of two.
func (b *Builder) foldFloat(op Op, x, y *Instr) *Instr {
	if op != Div || y.Op != Const {
		return nil
	}
	divisor := y.Type.Float(y.Aux)
	if fraction, exponent := math.Frexp(divisor); math.Abs(fraction) == 0.5 && -100 < exponent && exponent < 100 {
		return b.Op(Mul, x, b.Const(x.Type, x.Type.FloatBits(1/divisor)))
	}
	return nil
}

func (b *Builder) foldSame(op Op, x *Instr) *Instr {
	switch op {
	case And, Or, Min, Max:
		return x
	case Sub, Xor:
		return b.Const(x.Type, 0)
	case Eq, Le:
		return b.Const(Bool, 1)
	case Ne, Lt:
		return b.Const(Bool, 0)
	}
	return nil
}

// Offset splits an integer into a constant and the rest.
func (in *Instr) Offset() (rest *Instr, offset int64) {
	if in.Op == Add && in.Type.IsInt() && in.Args[1].Op == Const {
		return in.Args[0], int64(in.Args[1].Aux)
	}
	return in, 0
}

// foldSum moves constants outwards, where they end up in addresses, and adds first
// the terms that can be hoisted furthest.
func (b *Builder) foldSum(x, y *Instr) *Instr {
	restX, offsetX := x.Offset()
	restY, offsetY := y.Offset()
	switch {
	case y.Is(0):
		return x
	case y.Op == Const && offsetX != 0:
		return b.OpInt(Add, restX, offsetX+int64(y.Aux))
	case y.Op == Const:
		return nil
	case offsetX != 0 || offsetY != 0:
		return b.OpInt(Add, b.Op(Add, restX, restY), offsetX+offsetY)
	case y.Op == Neg:
		return b.Op(Sub, x, y.Args[0])
	}
	if x.Depth < y.Depth {
		x, y = y, x
	}
	if inner, outer := x.Terms(); b.Hoist && outer != nil && y.Depth < inner.Depth {
		return b.Op(Add, inner, b.Op(Add, outer, y))
	}
	return nil
}

// Terms splits a sum of which one term is defined outside a loop that holds the other.
func (in *Instr) Terms() (inner, outer *Instr) {
	switch {
	case in.Op != Add || in.Args[0].Depth == in.Args[1].Depth:
		return in, nil
	case in.Args[0].Depth < in.Args[1].Depth:
		return in.Args[1], in.Args[0]
	}
	return in.Args[0], in.Args[1]
}

func (b *Builder) foldDifference(x, y *Instr) *Instr {
	restX, offsetX := x.Offset()
	restY, offsetY := y.Offset()
	switch {
	case y.Op == Const:
		return b.OpInt(Add, x, -int64(y.Aux))
	case offsetX != 0 || offsetY != 0:
		return b.OpInt(Add, b.Op(Sub, restX, restY), offsetX-offsetY)
	case x.Op == Add && x.Args[0] == y:
		return x.Args[1]
	case x.Op == Add && x.Args[1] == y:
		return x.Args[0]
	}
	if inner, outer := x.Terms(); b.Hoist && outer != nil && y.Depth < inner.Depth {
		return b.Op(Add, inner, b.Op(Sub, outer, y))
	}
	return nil
}

func foldExtreme(op Op, x, y *Instr) *Instr {
	if x.Type == U64 && (x.Range.Lo < 0 || y.Range.Lo < 0) {
		return nil
	}
	if y.Range.Hi <= x.Range.Lo {
		x, y = y, x
	}
	switch {
	case x.Range.Hi > y.Range.Lo:
		return nil
	case op == Min:
		return x
	}
	return y
}

// foldConstant simplifies an operation on integers or bools whose second operand is constant.
func (b *Builder) foldConstant(op Op, x, y *Instr) *Instr {
	t, n := x.Type, int64(y.Aux)
	ones := y.Aux == t.Wrap(math.MaxUint64)
	switch rest, offset := x.Offset(); {
	case n == 0 && (op == Or || op == Xor || op == Shl || op == Shr), n == 1 && (op == Mul || op == Div):
		return x
	case op == And && (ones || n&(n+1) == 0 && x.Range.Within(0, n)), op == Rem && n > 0 && x.Range.Within(0, n-1):
		return x
	case n == 0 && (op == And || op == Mul), ones && op == Or:
		return y
	case op == Shl && y.Aux >= uint64(t.Bits()), op == Shr && y.Aux >= uint64(t.Bits()) && !t.IsSigned():
		return b.Const(t, 0)
	case op == Shr && y.Aux >= uint64(t.Bits()):
		return b.OpInt(Shr, x, int64(t.Bits()-1))
	case (op == Eq || op == Ne) && n == 0 && x.Op == Rem && x.Args[1].IsPowerOfTwo():
		return b.Op(op, b.OpInt(And, x.Args[0], int64(x.Args[1].Aux)-1), y) // whatever the sign
	case op == Mul && offset != 0:
		return b.OpInt(Add, b.Op(Mul, rest, y), offset*n)
	case op == Mul && x.Op == Mul && x.Args[1].Op == Const:
		return b.OpInt(Mul, x.Args[0], int64(x.Args[1].Aux)*n)
	}
	return nil
}
