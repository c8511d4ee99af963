package workload

import (
	"os"
	"testing"
)

// TestMain keeps the tests out of the user's cache of programs.
func TestMain(m *testing.M) {
	if err := os.Setenv("SLUICE_CACHE", "off"); err != nil {
		panic(err)
	}
	m.Run()
}
