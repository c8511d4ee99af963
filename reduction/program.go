package reduction

import (
	_ "embed" // for the OpenCL C
	"fmt"
	"math/bits"
	"regexp"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/emit/clc"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/operator"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/reduction/internal/threads"
)

// In these sources, $ stands for the name of a reducer.
var (
	//go:embed cl/walk.cl
	walkSource string
	//go:embed cl/cells.cl
	cellsSource string
	//go:embed cl/var.cl
	varSource string
	//go:embed cl/array.cl
	arraySource string
)

// localBudget is the local memory that each style spends on the trees of a
// kernel's reducers, and on its arrays. All devices have 32 KiB, and a kernel with
// its own work-groups will want most of it.
var localBudget = [styles]struct{ trees, arrays int }{strided: {12 << 10, 16 << 10}, grouped: {2 << 10, 2 << 10}}

// treeSize returns how many cells of op a tree in local memory has, if it is one
// of n. That is a power of two.
func treeSize(op *operator.Operator, s style, n int) int {
	fit := localBudget[s].trees / n / (op.Size + min(op.Size, 8))
	return 1 << (bits.Len(uint(min(max(fit, 1), pass.LargeGroup))) - 1)
}

// nearSize returns how many cells of an array that a work-group shares fit in local memory.
func nearSize(op *operator.Operator, s style, slots []slot) int {
	sharing := 0
	for _, slot := range slots {
		sharing += bit(slot.array && !slot.private(s))
	}
	return max(1, localBudget[s].arrays/sharing/op.Size)
}

// threadReducers describes a kernel's reducers for a device that takes no OpenCL C.
func threadReducers(memories []*kir.Memory, slots []slot, s style) []threads.Reducer {
	reducers := make([]threads.Reducer, len(slots))
	for i, slot := range slots {
		reducers[i] = threads.Reducer{Memory: memories[i], Empty: slot.op.Identity, Tree: treeSize(slot.op, s, len(slots))}
		if slot.array && !slot.private(s) {
			reducers[i].Near = nearSize(slot.op, s, slots)
		}
	}
	return reducers
}

// prelude returns what every program starts with.
func prelude(s style) string {
	return fmt.Sprintf("#define SLUICE_SERIAL %d\n#define SLUICE_GROUPED %d\n#define SLUICE_MAX_REDUCERS %d\n%s",
		bit(s == serial), bit(s == grouped), maxReducers, walkSource)
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// cellsCode returns an operator's code, its cells and its last pass.
func cellsCode(op *operator.Operator, code string, index, tree int) string {
	identity := []string{"0"}
	if op.Identity != nil {
		identity = nil
		for _, b := range op.Identity {
			identity = append(identity, strconv.Itoa(int(b)))
		}
	}
	return fmt.Sprintf("%s#define $_SIZE %d\n#define $_HAS_IDENTITY %d\n#define $_IDENTITY {%s}\n"+
		"#define $_INDEX %d\n#define $_FINISH sluice_finish%[5]d\n#define $_TREE %d\n%s",
		code, op.Size, bit(op.Identity != nil), strings.Join(identity, ","), index, tree, cellsSource)
}

var pragma = regexp.MustCompile(`(?m)^[ \t]*#[ \t]*pragma[ \t]+sluice[ \t]+reducer\(\s*(\w+)\s*,\s*([\w ]+?)\s*(?:,\s*(\w+)\s*)?\).*$`)

// expand replaces each reducer's line in a program by its code.
func expand(source string, slots []slot, s style) (string, error) {
	lines := pragma.FindAllStringSubmatchIndex(source, -1)
	if len(lines) != len(slots) {
		return "", port.Invalidf(`the kernel has %d reducers, but its OpenCL C has %d lines like "#pragma sluice reducer(name, type)"`,
			len(slots), len(lines))
	}
	var out, each strings.Builder
	done := 0
	for i, at := range lines {
		part := func(template string) string { return string(pragma.ExpandString(nil, template, source, at)) }
		out.WriteString(source[done:at[0]])
		if i == 0 {
			out.WriteString(prelude(s))
		}
		out.WriteString(reducerCode(slots, i, s, part("$1"), part("$2"), part("$3")))
		each.WriteString(part(" ${1}_##STEP"))
		if i == len(lines)-1 {
			fmt.Fprintf(&out, "#define SLUICE_EACH(STEP)%s\n", &each)
		}
		done = at[1]
		fmt.Fprintf(&out, "#line %d", strings.Count(source[:done], "\n")+2)
	}
	return out.String() + source[done:], nil
}

// reducersCode returns the code for the reducers of a generated kernel.
func reducersCode(list []clc.Reducer, slots []slot, s style) string {
	code, each := prelude(s), "#define SLUICE_EACH(STEP)"
	for i, r := range list {
		code += reducerCode(slots, i, s, r.Name, r.Type, r.Operator)
		each += " " + r.Name + "_##STEP"
	}
	return code + each + "\n"
}

func reducerCode(slots []slot, i int, s style, name, cType, function string) string {
	op, code := slots[i].op, slots[i].op.Code
	switch {
	case code != "": // the operator knows its own
	case function != "":
		code = wrapOperator(cType, function)
	default:
		code = "#error \"reducer $ has a custom operator, so its pragma must name the function\"\n" + wrapOperator(cType, "")
	}
	code = cellsCode(op, code, i, treeSize(op, s, len(slots))) + "typedef " + cType + " $_value;\n"
	if slots[i].array {
		code += sharingCode(slots, i, s) + arraySource
	} else {
		code += varSource
	}
	return strings.ReplaceAll(code, "$", name)
}

// sharingCode says whether a work-group shares one copy of an array, and how.
func sharingCode(slots []slot, i int, s style) string {
	op := slots[i].op
	if slots[i].private(s) {
		return fmt.Sprintf("#define $_SHARED 0\n#define $_NEAR 1\n#define $_KAHAN %d\n%s", bit(slots[i].compensated), op.KahanCode)
	}
	code := fmt.Sprintf("#define $_SHARED 1\n#define $_KAHAN 0\n#define $_NEAR %d\n", nearSize(op, s, slots))
	for _, space := range []string{"global", "local"} {
		code += strings.ReplaceAll("static inline void $_in_SPACE(SPACE $_t *p, $_t v) {\n"+op.Atomic+"}\n", "SPACE", space)
	}
	return code
}
