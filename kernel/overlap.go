package kernel

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
)

// Hand-written OpenCL C gets a view as a sub-buffer, or as a copy. Neither will do if the kernel also reaches
// those bytes through another argument, and writes them. Such a launch goes through a second kernel, which
// takes each buffer as its allocation and an offset, as a generated kernel does, and calls the first.

// overlaps reports whether a launch is of that sort. An image cannot be passed in that way.
func (d *definition) overlaps(args arguments, info *driver.Info) (found bool, _ error) {
	access := func(f *field) *port.Access {
		if f.role.isBuffer() || f.role.isImage() {
			return args.ref(f.offset).Access()
		}
		return nil
	}
	for i := range d.fields {
		for j := range i {
			f, g := &d.fields[i], &d.fields[j]
			switch a, b := access(f), access(g); {
			case a == nil || b == nil || a.Store != b.Store || !a.Mode.Writes() && !b.Mode.Writes():
			case !a.Span.Overlaps(b.Span), a.Span == b.Span && f.role.isImage() == g.role.isImage():
			case (f.role.isImage() || g.role.isImage()) && a.Bound().Overlaps(b.Bound()):
				return false, port.Unsupportedf("arguments %s and %s overlap and one is written, which on %s an image cannot be", g.name, f.name, info.Name)
			case f.role.isBuffer() || g.role.isBuffer(): // even if it is a window, a copy would have its whole span
				found = true
			}
		}
	}
	return found, nil
}

// withOffsets returns the second kernel.
func (d *definition) withOffsets(first *driver.KernelInfo, info *driver.Info) (*port.Entry, error) {
	if info.RunsGo {
		return &d.entry, nil
	}
	if first.Params == nil {
		return nil, port.Unsupportedf("two arguments overlap and one is written, which %s cannot run since it does not describe parameters", info.Name)
	}
	var params, args []string
	for i, p := range first.Params {
		param, arg := fmt.Sprintf("%s sluice_%d", declaration(p), i), fmt.Sprint("sluice_", i)
		if d.fields[i].role.isBuffer() {
			bytes := declaration(driver.Param{Type: "uchar*", Space: p.Space, ReadOnly: p.ReadOnly})
			param, arg = fmt.Sprintf("%s, long %s_offset", param, arg), fmt.Sprintf("(%s)((%s)%s + %[3]s_offset)", declaration(p), bytes, arg)
		}
		params, args = append(params, param), append(args, arg)
	}
	source := fmt.Sprintf("%s\n\nkernel void sluice_with_offsets(%s) { %s(%s); }\n", d.entry.Source, strings.Join(params, ", "), d.name, strings.Join(args, ", "))
	entry, _ := d.offsetEntries.LoadOrStore(source, &port.Entry{Source: source, Name: "sluice_with_offsets"})
	return entry.(*port.Entry), nil
}
