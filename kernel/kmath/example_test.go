package kmath_test

import (
	"fmt"

	"github.com/sluice/sluice/kernel/kmath"
)

// A function written with kmath works in the precision of its argument, and
// gives the same result in plain Go as in a kernel.
func Example() {
	sigmoid := func(x float32) float32 { return 1 / (1 + kmath.Exp(-x)) }
	fmt.Printf("%.4f %.4f\n", sigmoid(0), sigmoid(2))
	fmt.Println(kmath.Pow[float32](-17, 2), kmath.Hypot(3.0, 4.0))
	// Output:
	// 0.5000 0.8808
	// 289 5
}

// The logarithm of a factorial stays in range long after the factorial has left it.
func ExampleLgamma() {
	logFactorial := func(n float32) float32 {
		log, _ := kmath.Lgamma(n + 1)
		return log
	}
	fmt.Println(kmath.Gamma[float32](53))
	fmt.Printf("%.3g hands of five cards\n", kmath.Exp(logFactorial(52)-logFactorial(5)-logFactorial(47)))
	// Output:
	// +Inf
	// 2.6e+06 hands of five cards
}
