package ptxsim

import "fmt"

// A use is a kind of access to shared memory.
type use uint8

const (
	plainRead use = iota
	plainWrite
	atomicRead
	atomicWrite
	useCount
)

func (u use) String() string {
	return [...]string{"read", "write", "atomic read", "atomic write"}[u]
}

// conflicts lists the uses by other threads that each use races with.
var conflicts = [useCount][]use{
	plainRead:   {plainWrite, atomicWrite},
	plainWrite:  {plainRead, plainWrite, atomicRead, atomicWrite},
	atomicRead:  {plainWrite},
	atomicWrite: {plainRead, plainWrite},
}

// A raceDetector knows which threads have used each byte of shared memory
// since the last barrier.
type raceDetector struct {
	epoch uint32 // advancing it forgets every use
	bytes []history
}

type history struct {
	epoch uint32
	users [useCount]uint16 // 0 for none, a thread's index plus one, or several
}

const several = 1<<16 - 1

// record notes an access by a thread at an offset into shared memory, and
// reports a race with an earlier one. For a store, before and after are the
// contents of the bytes.
func (d *raceDetector) record(thread int, in *instruction, offset int, before, after []byte) error {
	u := plainRead
	if in.op != opLoad {
		u = plainWrite
	}
	if in.access.atomic {
		u += atomicRead
	}
	self := uint16(thread + 1)
	for i := range after {
		h := &d.bytes[offset+i]
		if h.epoch != d.epoch {
			*h = history{epoch: d.epoch}
		}
		for _, earlier := range conflicts[u] {
			if user := h.users[earlier]; user == 0 || user == self {
				continue
			}
			if in.op == opStore && earlier == plainWrite && before[i] == after[i] {
				continue
			}
			return fmt.Errorf("race on byte %d of shared memory: no barrier separates this %v from another thread's %v", offset+i, u, earlier)
		}
		if user := &h.users[u]; *user == 0 {
			*user = self
		} else if *user != self {
			*user = several
		}
	}
	return nil
}
