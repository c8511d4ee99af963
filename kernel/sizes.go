package kernel

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
)

// checkSizes refuses an argument whose size does not match that of its parameter's type, or of
// what that points to. A driver tells only the name of a type, so the program is built once more
// with an assertion for each. If that build fails for another reason, the sizes stay unknown.
func (d *definition) checkSizes(params []driver.Param, build func(source string) error) error {
	holds := func(assertions ...string) bool {
		err := build(d.entry.Source + "\n" + strings.Join(assertions, ""))
		return err == nil || !strings.Contains(err.Error(), "negative")
	}
	assertions := make([]string, len(params))
	for i, p := range params {
		if condition := d.fields[i].sizeCondition(p); condition != "" {
			assertions[i] = fmt.Sprintf("typedef char sluice_size%d[(%s) ? 1 : -1];\n", i, condition)
		}
	}
	if strings.Join(assertions, "") == "" || holds(assertions...) {
		return nil
	}
	for i, p := range params {
		if f := &d.fields[i]; assertions[i] != "" && !holds(assertions[i]) {
			return port.Invalidf("argument %s has elements of %d bytes, which is not the size of those of parameter %s, %q: "+
				"OpenCL C pads a vector of 3 to 4, and aligns a vector to its size", f.name, f.size, p.Name, declaration(p))
		}
	}
	return nil
}

// sizeCondition returns what must hold, in C, for f to be passed as p, or "" if any size will do.
func (f *field) sizeCondition(p driver.Param) string {
	elem, pointer := strings.CutSuffix(p.Type, "*")
	m := builtin.FindStringSubmatch(elem)
	switch kind := f.elem.Kind(); {
	case f.role == prints || f.role.isImage(), m != nil && m[2] == "" && (pointer || f.size == scalarSizes[m[1]]):
		return ""
	case f.role == value:
		return fmt.Sprintf("sizeof(%s) == %d", elem, f.size)
	case !pointer:
		return ""
	case kind == reflect.Struct: // which may be read by its parts, but as another struct only if it has one of that size
		sizes := []string{fmt.Sprintf("!%s && %d %% sizeof(%s) == 0", isOfClass(elem, structClass), f.size, elem)}
		for _, size := range partsOf(f.elem) {
			sizes = append(sizes, fmt.Sprintf("sizeof(%s) == %d", elem, size))
		}
		return strings.Join(sizes, " || ")
	case kind == reflect.Array && m != nil && m[2] != "3": // several in a row may make one vector
		return fmt.Sprintf("%[1]d %% sizeof(%[2]s) == 0 || sizeof(%[2]s) %% %[1]d == 0", f.size, elem)
	case kind == reflect.Array:
		return fmt.Sprintf("%d %% sizeof(%s) == 0", f.size, elem)
	case m == nil && f.size > 1: // numbers may be the parts of anything, but not of a number of another size; bytes may
		return fmt.Sprintf("!%s && !%s || sizeof(%[3]s) == %d || sizeof(%[3]s) == %[5]d",
			isOfClass(elem, integerClass), isOfClass(elem, floatClass), elem, f.size, f.elem.Align())
	}
	return ""
}

// These are the classes of types that Clang, which the drivers compile with, has from GCC.
const (
	integerClass = 1
	floatClass   = 8
	structClass  = 12
)

func isOfClass(name string, class int) string {
	return fmt.Sprintf("(__builtin_classify_type(*(%s*)0) == %d)", name, class)
}

// partsOf returns the sizes of a struct or an array, and of those within it.
func partsOf(t reflect.Type) (sizes []int) {
	switch t.Kind() {
	case reflect.Array:
		sizes = append(partsOf(t.Elem()), int(t.Size()))
	case reflect.Struct:
		sizes = []int{int(t.Size())}
		for f := range t.Fields() {
			sizes = append(sizes, partsOf(f.Type)...)
		}
	}
	slices.Sort(sizes)
	return slices.Compact(sizes)
}

var scalarSizes = map[string]int{
	"char": 1, "uchar": 1, "short": 2, "ushort": 2, "half": 2, "int": 4, "uint": 4, "float": 4, "long": 8, "ulong": 8, "double": 8,
}

// vectorSize returns the size, and so the alignment, of the vector that p points to, or 0 for any other type.
func vectorSize(p driver.Param) int {
	m := builtin.FindStringSubmatch(p.Type)
	if m == nil {
		return 0
	}
	parts, _ := strconv.Atoi(m[2]) // a scalar has none
	return scalarSizes[m[1]] * (parts + parts%2)
}
