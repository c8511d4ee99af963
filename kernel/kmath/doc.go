// Package kmath has the functions of package [math] for both sizes of float, in
// a form that kernels can call on any device.
//
// A function gives the same bits in plain Go, in vector code and on a GPU, unless
// an OpenCL device flushes subnormal numbers or divides less exactly than Go. It
// has the special cases of its namesake in package math, signed zeros included.
// When the result is not a number it is T(math.NaN()), whatever NaN went in.
// The exceptions are [Copysign], which only moves bits, and [Abs], [Ceil],
// [Floor], [Trunc], [RoundToEven], [Sqrt] and [FMA], which are single
// instructions and, like the arithmetic operators, give the device's own NaN.
//
// Errors are stated in units in the last place (ulp) of the true value. A bound
// holds for both sizes over the whole domain, subnormal numbers included, with
// one exception that [Lgamma] describes. The bounds were measured on every
// float32 for functions of one argument, and on large samples otherwise.
package kmath

// This source is translated for every device, so all of it but intrinsic.go
// keeps to the subset of Go that kernels may use, and to these rules.
//
// A product that could reach a sum, here or in a caller, is an FMA or passes
// through unfused. So does an argument before it is added to anything, since it
// may be a caller's product.
//
// The usual path is straight-line code. It runs on every argument, and may
// compute nonsense for the rare ones, which one test at the end then replaces.
// A function marked go:noinline is called for one vector lane at a time. It
// takes and returns only scalars, and is kept for arguments that are very rare.
//
// A pair named hi and lo stands for the sum hi+lo, which has about twice the
// precision of T.
//
// Each polynomial is the minimax one for the function, interval and measure of
// error that its comment gives. Its coefficients were rounded to T one at a
// time from the lowest, and those that remained were fitted again each time.
// The stated error is that of the rounded coefficients in exact arithmetic.

// Float is the constraint for the types that the functions work on.
type Float interface{ ~float32 | ~float64 }
