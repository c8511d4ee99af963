//go:build !race

package reduction_test

const raceDetector = false
