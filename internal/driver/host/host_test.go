package host_test

import (
	"testing"

	"github.com/sluice/sluice/internal/driver/drivertest"
	"github.com/sluice/sluice/internal/driver/host"
)

func TestHost(t *testing.T) { drivertest.Run(t, host.Device{}) }
