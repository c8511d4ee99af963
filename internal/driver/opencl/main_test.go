package opencl

import (
	"os"
	"testing"

	"github.com/sluice/sluice/internal/diskcache"
)

// TestMain keeps the tests out of the user's cache. Those that need one make their own.
func TestMain(m *testing.M) {
	if err := os.Setenv(diskcache.Variable, "off"); err != nil {
		panic(err)
	}
	m.Run()
}
