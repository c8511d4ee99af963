package stats

import (
	"math"
	"strconv"
)

// Digits returns x with three significant digits, or all of its whole part.
func Digits(x float64) string {
	if x == 0 {
		return "0"
	}
	return strconv.FormatFloat(x, 'f', max(0, 2-int(math.Floor(math.Log10(math.Abs(x))))), 64)
}

// Time returns a number of nanoseconds in the unit that suits it.
func Time(ns float64) string { return scaled(ns, 1000, "ns", "µs", "ms", "s") }

// Bytes returns a number of bytes in the unit that suits it.
func Bytes(n float64) string {
	if n < 1024 {
		return strconv.Itoa(int(n)) + " B"
	}
	return scaled(n/1024, 1024, "KiB", "MiB", "GiB")
}

func scaled(x, step float64, units ...string) string {
	for len(units) > 1 && x >= step {
		x, units = x/step, units[1:]
	}
	return Digits(x) + " " + units[0]
}
