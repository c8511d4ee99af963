package kernel

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
)

// Hand-written OpenCL C gets a view as a sub-buffer, or as a copy. Neither will do if the kernel also reaches
// those bytes through another argument, and writes them. Such a launch goes through a second kernel, which
// takes each of those buffers as its allocation and an offset, as a generated kernel does, and calls the first.

// An overlap has the unit of the offset, in bytes, for each field that is passed in that way.
type overlap map[int]int

// overlapOf returns the overlap of a launch, which is nil if it has none. An image cannot be part of one.
func (d *definition) overlapOf(args arguments, params []driver.Param, info *driver.Info) (o overlap, _ error) {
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
			case !a.Span.Overlaps(b.Span), a.SameView(b):
			case f.role.isImage() || g.role.isImage():
				if a.Bound().Overlaps(b.Bound()) {
					return nil, port.Unsupportedf("arguments %s and %s overlap and one is written, which on %s an image cannot be", g.name, f.name, info.Name)
				}
			case o == nil:
				o = overlap{i: 1, j: 1}
			default:
				o[i], o[j] = 1, 1
			}
		}
	}
	for i := range o {
		for j := range d.fields {
			if b := access(&d.fields[j]); b != nil && b.SameView(access(&d.fields[i])) {
				o[j] = 1
			}
		}
	}
	for i, p := range params {
		if o[i] == 0 {
			continue
		}
		if f, size := &d.fields[i], vectorSize(p); size > 0 {
			if o[i] = size; access(f).Span.Lo%size != 0 {
				return nil, port.Unsupportedf("argument %s overlaps another, so it cannot be copied, and it does not start at a multiple of the %d bytes of %q",
					f.name, size, declaration(p))
			}
		}
	}
	return o, nil
}

// withOffsets returns the second kernel.
func (d *definition) withOffsets(o overlap, first *driver.KernelInfo, info *driver.Info) (*port.Entry, error) {
	if info.RunsGo {
		return &d.entry, nil
	}
	if first.Params == nil {
		return nil, port.Unsupportedf("two arguments overlap and one is written, which %s cannot run since it does not describe parameters", info.Name)
	}
	var params, args []string
	for i, p := range first.Params {
		as := func(name string) string {
			return declaration(driver.Param{Type: name, Space: p.Space, ReadOnly: p.ReadOnly})
		}
		name := fmt.Sprint("sluice_", i)
		switch role := d.fields[i].role; {
		case o[i] > 0:
			params = append(params, fmt.Sprintf("%s %s, long %[2]s_offset", as("uchar*"), name))
			name = fmt.Sprintf("(%s)(%s + %[2]s_offset * %d)", as("void*"), name, o[i])
		case role.isBuffer(): // the driver's name for a pointer to an array is no C
			params = append(params, as("void*")+" "+name)
		default:
			params = append(params, declaration(p)+" "+name)
		}
		args = append(args, name)
	}
	source := fmt.Sprintf("%s\n\nkernel void sluice_with_offsets(%s) { %s(%s); }\n", d.entry.Source, strings.Join(params, ", "), d.name, strings.Join(args, ", "))
	entry, _ := d.offsetEntries.LoadOrStore(source, &port.Entry{Source: source, Name: "sluice_with_offsets"})
	return entry.(*port.Entry), nil
}
