package kernel

import (
	"math"
	"math/bits"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
)

// preferredGroup is enough items to fill a GPU's compute unit, and few enough
// for any kernel's registers.
const preferredGroup = 256

// widestRow is the most items in a row of such a group on a GPU, if the range has other rows to fill it.
const widestRow = 64

// shape returns the sizes to launch a range with. We always choose the
// work-group: leaving that to the driver doubles the cost of a small launch on
// NVIDIA. For a generated kernel, see legacy.go.
func shape(r *port.Range, generated bool, device *driver.Info, required [3]int, most int) (global, group [3]int, err error) {
	global = r.Size()
	group, chosen := r.Group()
	if required[0] != 0 {
		if generated && !chosen {
			if items, _ := r.Items(); items > math.MaxInt/(required[0]*required[1]*required[2]) {
				return global, group, port.Invalidf("the work-groups have more items than an int can count")
			}
			global = [3]int{global[0] * required[0], global[1] * required[1], global[2] * required[2]}
		}
		if chosen && group != required || global[0]%required[0]+global[1]%required[1]+global[2]%required[2] != 0 {
			return global, group, port.Invalidf("the kernel requires work-groups of %v", required)
		}
		group, chosen = required, true
	}
	if chosen {
		return global, group, checkGroup(group, r.Dims(), device, most)
	}
	room := min(preferredGroup, most)
	for d, n := range global {
		limit := min(room, device.MaxGroupDim[d])
		if generated {
			if device.Kind == driver.GPU && d == 0 && global[1] >= preferredGroup/widestRow { // so that neighbouring rows share a cache
				limit = min(limit, widestRow)
			}
			group[d] = powerOfTwo(n, limit)
			if device.Kind == driver.GPU && n > 1 && r.Dims() > 1 { // a narrow range leaves its threads to the next dimension
				group[d] = min(group[d], 1<<bits.Len(uint(n-1)))
			}
			global[d] = (n + group[d] - 1) / group[d] * group[d]
		} else {
			group[d] = divisor(n, limit)
		}
		room /= group[d]
	}
	return global, group, nil
}

// powerOfTwo returns a power of two up to limit for a range of n. Few sizes are
// ever chosen, because some drivers compile a kernel again for each.
func powerOfTwo(n, limit int) int {
	if n <= 1 {
		return 1
	}
	if n <= 32 {
		limit = min(limit, 32)
	}
	return 1 << (bits.Len(uint(limit)) - 1)
}

// divisor returns the largest divisor of n up to limit.
func divisor(n, limit int) int {
	size := max(min(n, limit), 1)
	for n%size != 0 {
		size--
	}
	return size
}

func checkGroup(group [3]int, dims int, device *driver.Info, limit int) error {
	most := device.MaxGroupDim
	if group[0] > most[0] || group[1] > most[1] || group[2] > most[2] || group[0]*group[1]*group[2] > limit {
		return port.GroupTooLarge(append([]int(nil), group[:dims]...), device.Name, limit)
	}
	return nil
}
