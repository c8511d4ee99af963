package kernel

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
)

// checkSizes refuses a struct or an array whose size does not match that of the type that its
// parameter points to. A driver tells only the name of that type, so the program is built once
// more with an assertion for each. If that build fails for another reason, the sizes stay unknown.
func (d *definition) checkSizes(params []driver.Param, build func(source string) error) error {
	holds := func(assertions ...string) bool {
		err := build(d.entry.Source + "\n" + strings.Join(assertions, ""))
		return err == nil || !strings.Contains(err.Error(), "negative")
	}
	assertions := make([]string, len(params))
	for i, p := range params {
		if condition := d.fields[i].sizeCondition(p); condition != "" {
			assertions[i] = fmt.Sprintf("typedef char sluice_size%d[%s ? 1 : -1];\n", i, condition)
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
// A struct or an array may be read by its parts, and arrays may also be read several at once.
func (f *field) sizeCondition(p driver.Param) string {
	elem, pointer := strings.CutSuffix(p.Type, "*")
	if m := builtin.FindStringSubmatch(elem); !pointer || f.role == prints || m != nil && m[2] == "" {
		return ""
	}
	switch f.elem.Kind() {
	case reflect.Struct:
		return fmt.Sprintf("%d %% sizeof(%s) == 0", f.size, elem)
	case reflect.Array:
		return fmt.Sprintf("%[1]d %% sizeof(%[2]s) == 0 || sizeof(%[2]s) %% %[1]d == 0", f.size, elem)
	}
	return ""
}
