package compiled

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/port"
)

// Fault returns the error for a failed check, which is named as in the IR's text. Its
// operands are as package cpu gives them.
func (k *Kernel) Fault(check, file string, line int, operands []int64) error {
	tested, cause := 2, error(nil)
	switch check {
	case kir.CheckIndex.String():
		cause = fmt.Errorf("%w [%d] with length %d", port.ErrIndex, operands[0], operands[1])
	case kir.CheckSlice.String():
		cause = fmt.Errorf("%w: slice bound %d is not from 0 to %d", port.ErrIndex, operands[0], operands[1])
	case kir.CheckDivide.String():
		tested, cause = 1, port.ErrDivide
	default:
		tested, cause = 1, fmt.Errorf("%w %d", port.ErrShift, operands[0])
	}
	who := ""
	switch index := operands[tested:]; {
	case len(index) > k.Dims:
		who = fmt.Sprintf("item %s of work-group %s: ", point(index[k.Dims:]), point(index[:k.Dims]))
	case k.Grouped():
		who = fmt.Sprintf("work-group %s: ", point(index))
	case k.Dims > 0:
		who = fmt.Sprintf("item %s: ", point(index))
	}
	if line > 0 { // a ready-made command has no lines
		file = fmt.Sprint(file, ":", line)
	}
	return fmt.Errorf("%s: %s%w", file, who, cause)
}

func (k *Kernel) faultOf(check *kir.Instr, operands []int64) error {
	return k.Fault(check.Op.String(), k.Files[check.Pos.File], int(check.Pos.Line), operands)
}

func point(coordinates []int64) string {
	text := strings.ReplaceAll(strings.Trim(fmt.Sprint(coordinates), "[]"), " ", ", ")
	if len(coordinates) > 1 {
		return "(" + text + ")"
	}
	return text
}
