//go:build !race

package graph_test

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/device"
	st "github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/queue"
	"github.com/sluice/sluice/reduction"
)

// This test runs itself in a child process, whose address space it limits.
func TestABufferThatTheProcessHasNoRoomForIsAnError(t *testing.T) {
	const variable, limit = "SLUICE_TEST_LIMIT", 3 << 30
	if os.Getenv(variable) == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"=1")
		if out, err := child.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
		return
	}
	r := st.NewRig(t, device.Host())
	r.OK(syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: limit, Max: limit}))
	huge, small := buffer.New[int32](r.Graph, 1<<30), r.Ints(1)
	_, err := huge.HostRead(r.Ctx)
	r.Is(err, device.ErrOutOfMemory)
	_, err = huge.Load(r.Ctx)
	r.Is(err, device.ErrOutOfMemory)
	for _, group := range []queue.Group{buffer.Fill(huge, 1), updating(huge, call(func() {})), reduction.Sum(huge, small)} {
		r.Refuses(group, device.ErrOutOfMemory)
	}
	r.Do(st.Update(small, 1, 1))
	r.Want(small, 2)
}
