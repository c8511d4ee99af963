package port

import "errors"

// A groupError says that a kernel cannot run in work-groups as large as it was asked to.
type groupError struct {
	error
	limit int
}

// GroupTooLarge returns the error for a work-group of more than limit items.
func GroupTooLarge(group []int, device string, limit int) error {
	return groupError{Unsupportedf("work-group %v is too large: on %s this kernel's hold at most %d items", group, device, limit), limit}
}

func (e groupError) Unwrap() error { return e.error }

// Fit calls plan, which adds kernels to an open command and chooses their work-groups by the limit
// of the device. A kernel's own limit is known only once it is built, and may be lower, as on Mali.
// Fit then undoes the plan, and makes it again as if the device had that limit.
func (c *Command) Fit(plan func()) {
	target, op, fusible := c.Target, c.Op, c.Fusible
	accesses, passes, scratch, launches := len(c.Accesses), len(c.Passes), len(c.Scratch), len(c.Launches)
	for plan(); c.err != nil; plan() {
		tooLarge, ok := errors.AsType[groupError](c.err)
		if !ok || tooLarge.limit < 1 || tooLarge.limit >= c.Target.Info.MaxGroup {
			break
		}
		smaller, info := *target, *target.Info
		smaller.Info, info.MaxGroup = &info, tooLarge.limit
		c.Target, c.Op, c.Fusible, c.open, c.err = &smaller, op, fusible, true, nil
		clear(c.Accesses[accesses:])
		clear(c.Scratch[scratch:])
		c.Accesses, c.Passes, c.Scratch, c.Launches = c.Accesses[:accesses], c.Passes[:passes], c.Scratch[:scratch], c.Launches[:launches]
	}
	c.Target = target
}
