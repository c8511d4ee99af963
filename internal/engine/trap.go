package engine

import (
	"cmp"
	"fmt"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
)

// A Trap is the failure of one launch of a [Sequence].
type Trap struct {
	Launch int
	Err    error
}

// A launch's tag holds the position of its command in the lane, and its own in the command.
const (
	launchBits = 20
	lastLaunch = 1<<launchBits - 1
)

func tagOf(position uint64, launch int) uint64 {
	return position<<launchBits | uint64(min(launch, lastLaunch))
}

// trapped takes the traps of the job's launches, in order.
func (j *Job) trapped(traps []driver.Trap) {
	if j.Sequence == nil {
		j.Err = cmp.Or(j.Err, j.explain(traps[0]))
		return
	}
	for _, t := range traps {
		j.Traps = append(j.Traps, Trap{int(t.Tag & lastLaunch), j.explain(t)})
	}
}

func (j *Job) explain(t driver.Trap) (err error) {
	if explain := j.kernels[t.Tag&lastLaunch].explain; explain != nil {
		err = explain(t)
	}
	return cmp.Or(t.Err, err, port.Traps[t.Code], fmt.Errorf("the kernel stopped with code %d", t.Code))
}
