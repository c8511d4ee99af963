package kmath_test

import (
	"flag"
	"math"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/sluice/sluice/kernel/kmath"
)

var long = flag.Bool("long", false, "try every float32, and far more samples of everything else; needs -timeout=0")

// samples returns how many random cases a test tries that usually tries n.
func samples(n int) int {
	if *long {
		return 500 * n
	}
	return n
}

// A function is one of the package's, in a form that hides how many arguments it
// takes, with what the tests know of it.
type function[T kmath.Float] struct {
	name  string
	unary bool
	call  func(x, y T) T
	std   func(x, y float64) float64
	// ref is nil if the function is exact, and std is then the reference.
	ref func(x, y number) number
	// bound is the error in ulp that the documentation allows.
	bound float64
	draw  func(*rand.Rand) (x, y T)
}

func exact1[T kmath.Float](name string, f func(T) T, std func(float64) float64) function[T] {
	return function[T]{
		name: name, unary: true,
		call: func(x, _ T) T { return f(x) },
		std:  func(x, _ float64) float64 { return std(x) },
		draw: func(r *rand.Rand) (x, y T) { return drawNear[T](r, 0.5, 1, 1.5, 2.5, 0x1p23, 0x1p52), 0 },
	}
}

func exact2[T kmath.Float](name string, f func(x, y T) T, std func(x, y float64) float64) function[T] {
	return function[T]{name: name, call: f, std: std, draw: drawPair[T]}
}

// inexact1 describes a function whose hard points, up to sign, are those given.
func inexact1[T kmath.Float](name string, f func(T) T, std func(float64) float64, ref func(number) number, bound float64, hard ...float64) function[T] {
	fn := exact1(name, f, std)
	fn.ref, fn.bound = func(x, _ number) number { return ref(x) }, bound
	fn.draw = func(r *rand.Rand) (x, y T) { return drawNear[T](r, hard...), 0 }
	return fn
}

func trigonometric[T kmath.Float](name string, f func(T) T, std func(float64) float64, ref func(number) number, bound float64) function[T] {
	fn := inexact1(name, f, std, ref, bound)
	fn.draw = drawAngle[T]
	return fn
}

// first and second make a function of one result from a function of two.
func first[T kmath.Float, U any](f func(T) (T, U)) func(T) T {
	return func(x T) T { y, _ := f(x); return y }
}

func second[T kmath.Float, U kmath.Float | int](f func(T) (T, U)) func(T) T {
	return func(x T) T { _, y := f(x); return T(y) }
}

// erfcinv is math.Erfcinv, but for a small x, which that loses by subtracting it
// from 1. Newton's method then comes down to the answer from above.
func erfcinv(x float64) float64 {
	if x < 0 {
		return math.NaN()
	}
	if x == 0 || x > 1e-3 || isNaN(x) {
		return math.Erfcinv(x)
	}
	x = max(x, 1e-300) // Below this only bigErfcinv has the range.
	y := math.Sqrt(-math.Log(x))
	for range 4 {
		tail := math.Erfc(y)
		y += math.Log(tail/x) * tail * math.Exp(y*y) * math.SqrtPi / 2
	}
	return y
}

func functions[T kmath.Float]() []function[T] {
	const h = math.Ln2 / 2
	exps := []float64{h, 3 * h, 1, 17, 37, 87.3365, 88.72284, 89.41599, 103.97208, 708.39642, 709.782712893384, 710.475860073944, 745.133219101941}
	logs := []float64{0.5, math.Sqrt2 / 2, 1, math.Sqrt2, 2, math.E, 0x1p-126, 0x1p-1022}
	gammas := []float64{0.5, 1, 1.5, 2, 2.457, 2.747, 3, 4, 8, 10, 16, 4.085e36, 2.55998e305}
	return []function[T]{
		exact1[T]("Abs", kmath.Abs, math.Abs),
		exact1[T]("Ceil", kmath.Ceil, math.Ceil),
		exact1[T]("Floor", kmath.Floor, math.Floor),
		exact1[T]("Trunc", kmath.Trunc, math.Trunc),
		exact1[T]("RoundToEven", kmath.RoundToEven, math.RoundToEven),
		exact1[T]("Sqrt", kmath.Sqrt, math.Sqrt),
		exact1[T]("Round", kmath.Round, math.Round),
		exact1[T]("Logb", kmath.Logb, math.Logb),
		exact1("Modf.integer", first(kmath.Modf[T]), first(math.Modf)),
		exact1("Modf.fractional", second(kmath.Modf[T]), second(math.Modf)),
		exact1("Frexp.frac", first(kmath.Frexp[T]), first(math.Frexp)),
		exact1("Frexp.exp", second(kmath.Frexp[T]), second(math.Frexp)),
		exact1("Lgamma.sign", second(kmath.Lgamma[T]), second(math.Lgamma)),
		exact2[T]("Copysign", kmath.Copysign, math.Copysign),
		exact2[T]("Dim", kmath.Dim, math.Dim),
		exact2[T]("Max", kmath.Max, math.Max),
		exact2[T]("Min", kmath.Min, math.Min),
		exact2[T]("Mod", kmath.Mod, math.Mod),
		exact2[T]("Remainder", kmath.Remainder, math.Remainder),
		inexact1[T]("Cbrt", kmath.Cbrt, math.Cbrt, bigCbrt, 0.51, 1, 2*math.Sqrt2, 8, 0x1p-126, 0x1p-1022),
		inexact1[T]("Exp", kmath.Exp, math.Exp, bigExp, 2, exps...),
		inexact1[T]("Exp2", kmath.Exp2, math.Exp2, bigExp2, 2, 0.5, 1, 126, 128, 150, 1022, 1024, 1075),
		inexact1[T]("Expm1", kmath.Expm1, math.Expm1, bigExpm1, 1.5, exps...),
		inexact1[T]("Log", kmath.Log, math.Log, bigLog, 1.5, logs...),
		inexact1[T]("Log2", kmath.Log2, math.Log2, bigLog2, 1.5, logs...),
		inexact1[T]("Log10", kmath.Log10, math.Log10, bigLog10, 1.5, logs...),
		inexact1[T]("Log1p", kmath.Log1p, math.Log1p, bigLog1p, 1.5, 0x1p-53, 0x1p-24, 1-math.Sqrt2/2, math.Sqrt2-1, 1, 0x1p24, 0x1p53),
		trigonometric[T]("Sin", kmath.Sin, math.Sin, bigSin, 2),
		trigonometric[T]("Cos", kmath.Cos, math.Cos, bigCos, 2),
		trigonometric[T]("Tan", kmath.Tan, math.Tan, bigTan, 2),
		trigonometric("Sincos.sin", first(kmath.Sincos[T]), math.Sin, bigSin, 2),
		trigonometric("Sincos.cos", second(kmath.Sincos[T]), math.Cos, bigCos, 2),
		inexact1[T]("Asin", kmath.Asin, math.Asin, bigAsin, 1.5, 0.5, 0.84, 1),
		inexact1[T]("Acos", kmath.Acos, math.Acos, bigAcos, 1.5, 0.5, 0.54, 1),
		inexact1[T]("Atan", kmath.Atan, math.Atan, bigAtan, 2, 0.54, 1, 1.55, 10),
		inexact1[T]("Sinh", kmath.Sinh, math.Sinh, bigSinh, 2, exps...),
		inexact1[T]("Cosh", kmath.Cosh, math.Cosh, bigCosh, 1.5, exps...),
		inexact1[T]("Tanh", kmath.Tanh, math.Tanh, bigTanh, 2, 0.549, math.Ln2, 2*math.Ln2, 9, 20),
		inexact1[T]("Asinh", kmath.Asinh, math.Asinh, bigAsinh, 1.5, 0x1p-27, 0x1p-12, 0.35, 1, 0x1p12, 0x1p27),
		inexact1[T]("Acosh", kmath.Acosh, math.Acosh, bigAcosh, 1.5, 1, 1.06, 2, 0x1p12, 0x1p27),
		inexact1[T]("Atanh", kmath.Atanh, math.Atanh, bigAtanh, 1.5, 0x1p-27, 0x1p-12, 0.17, 0.5, 1),
		inexact1[T]("Erf", kmath.Erf, math.Erf, bigErf, 2, 0.477, 1, 4, 6),
		inexact1[T]("Erfc", kmath.Erfc, math.Erfc, bigErfc, 4, 0.5, 2, 6, 9.2, 10.05, 26.55, 27.22),
		inexact1[T]("Gamma", kmath.Gamma, math.Gamma, bigGamma, 4, 0.5, 1, 2, 3, 8, 16, 35.04, 41, 171.624, 178, 184),
		inexact1("Lgamma", first(kmath.Lgamma[T]), first(math.Lgamma), bigLgamma, 2, gammas...),
		inexact1[T]("Erfinv", kmath.Erfinv, math.Erfinv, bigErfinv, 2.5, 0.52, 0.8427, 0.9953, 0.998, 1),
		inexact1[T]("Erfcinv", kmath.Erfcinv, erfcinv, bigErfcinv, 3, 0x1p-1022, 0x1p-126, 0.00195, 0.0047, 0.157, 0.48, 1, 2),
		{name: "Hypot", call: kmath.Hypot[T], std: math.Hypot, ref: bigHypot, bound: 1.5, draw: drawPair[T]},
		{name: "Atan2", call: kmath.Atan2[T], std: math.Atan2, ref: bigAtan2, bound: 2, draw: drawPair[T]},
		{name: "Pow", call: kmath.Pow[T], std: math.Pow, ref: bigPow, bound: 1.5, draw: drawPower[T]},
	}
}

// bothSizes runs the two instances of a generic test.
func bothSizes(t *testing.T, for32, for64 func(*testing.T)) {
	t.Parallel()
	t.Run("float32", for32)
	t.Run("float64", for64)
}

// A format describes a size of float. Its least number is 2^minExp, and 2^maxExp
// overflows.
type format struct{ digits, minExp, maxExp int }

func is32[T kmath.Float]() bool { return unsafe.Sizeof(T(0)) == 4 }

func formatOf[T kmath.Float]() format {
	if is32[T]() {
		return format{24, -149, 128}
	}
	return format{53, -1074, 1024}
}

func toBits[T kmath.Float](x T) uint64 {
	if is32[T]() {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(float64(x))
}

func fromBits[T kmath.Float](b uint64) T {
	if is32[T]() {
		return T(math.Float32frombits(uint32(b)))
	}
	return T(math.Float64frombits(b))
}

func isNaN[T kmath.Float](x T) bool { return math.IsNaN(float64(x)) }

// same reports whether x and y have the same bits, or are both NaN.
func same[T kmath.Float](x, y T) bool { return toBits(x) == toBits(y) || isNaN(x) && isNaN(y) }

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// drawScaled returns a number of either sign from 2^lo to 2^hi in size, with
// every exponent equally likely.
func drawScaled(r *rand.Rand, lo, hi int) float64 {
	return math.Ldexp(math.Float64frombits(r.Uint64()&^(0x7ff<<52)|1023<<52), lo+r.IntN(hi-lo))
}

// drawNear returns a number from anywhere in the range of T, of everyday size,
// below one of the points, or at some distance from one, down to none. Like the
// other drawing functions, it gives the same numbers on every processor.
func drawNear[T kmath.Float](r *rand.Rand, points ...float64) T {
	f, point := formatOf[T](), math.Copysign(points[r.IntN(len(points))], drawScaled(r, 0, 1))
	switch r.IntN(8) {
	case 0:
		return T(drawScaled(r, f.minExp, f.maxExp))
	case 1:
		return T(drawScaled(r, -f.digits-2, 8))
	case 2, 3:
		return T(point * r.Float64())
	case 4, 5:
		return T(math.FMA(point, drawScaled(r, -6, -1), point))
	}
	return T(math.FMA(point, drawScaled(r, -f.digits-2, -4), point))
}

// drawAngle favors multiples of π/2, and the floats that come closest of all to one.
func drawAngle[T kmath.Float](r *rand.Rand) (x, y T) {
	if r.IntN(4) == 0 {
		return T(math.Round(drawScaled(r, 0, 40)) * (math.Pi / 2)), 0
	}
	return drawNear[T](r, 0.25, math.Pi/4, 1, math.Pi/2, math.Pi, 100, 0x1p17, 0x1p36, 16367173*0x1p72, 6381956970095103*0x1p797), 0
}

// drawPair favors ratios that are near 1, or near an integer or half of one.
func drawPair[T kmath.Float](r *rand.Rand) (x, y T) {
	f := formatOf[T]()
	y = drawNear[T](r, 1, 3, math.Ldexp(1, f.minExp+f.digits), math.Ldexp(1, f.maxExp-1))
	switch r.IntN(4) {
	case 0:
		return T(drawScaled(r, f.minExp, f.maxExp)), y
	case 1:
		return y * T(math.Round(drawScaled(r, 0, f.digits+3))/2), y
	}
	return y * T(drawScaled(r, -3, 2)), y
}

// drawPower favors powers that are in range or barely out of it.
func drawPower[T kmath.Float](r *rand.Rand) (x, y T) {
	x = drawNear[T](r, math.Sqrt2/2, 1, math.Sqrt2, 10)
	y = T(float64(formatOf[T]().minExp-5) * r.Float64() / kmath.Log2(math.Abs(float64(x))))
	switch r.IntN(4) {
	case 0:
		return x, kmath.Round(y)
	case 1:
		return kmath.Abs(x), -y
	case 2:
		return kmath.Abs(x), y
	}
	return kmath.Abs(x), T(drawScaled(r, -10, 4))
}
