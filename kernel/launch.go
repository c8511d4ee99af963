package kernel

import (
	"math"
	"strings"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/wire"
)

// convention is the latest version of the calling convention of generated
// kernels. Committed code depends on each version for good. In version 1:
//
//   - a buffer is three parameters: the pointer to its whole store, and its
//     offset and length in elements, as longs; so no view needs alignment;
//   - an image is the pointer, and its offset, width, height and pitch;
//   - after the fields come the range's size in each of three dimensions, as
//     longs, and then the two parameters of a driver.TrapArg;
//   - a range without work-groups is rounded up, and the kernel tests its index;
//     but if the kernel requires a work-group size, such a range counts groups;
//   - the function's name may have entryPrefix before it, to keep clear of C's
//     own, and then an #if on the line above names the extensions that it needs;
//   - with Spec.Inside there is a second function, with insidePrefix, for the
//     ranges that lie wholly inside.
const convention = 1

const (
	entryPrefix  = "go_"
	insidePrefix = "goinside_"
)

// program returns the source to compile for a Spec's.
func program(source string) string {
	if !strings.Contains(source, "sluice_stream") {
		return "#pragma OPENCL FP_CONTRACT OFF\n#line 1\n" + source
	}
	// The program may set the longest statement on its first line.
	var limit string
	if first, _, _ := strings.Cut(source, "\n"); strings.HasPrefix(first, "#define SLUICE_STATEMENT_MAX ") {
		limit = first + "\n"
	}
	return "#pragma OPENCL FP_CONTRACT OFF\n" + limit + wire.OpenCL + "#line 1\n" + source
}

// prepare checks the latest pass of a command and, unless it is for the host,
// adds its launch.
func (d *definition) prepare(c *port.Command, r *port.Range, args arguments, b rows) error {
	if d.err != nil {
		return d.err
	}
	for _, offset := range d.handles {
		if !args.ref(offset).In(c) {
			return d.strayHandle(offset)
		}
	}
	info := c.Target.Info
	switch {
	case info.RunsGo && !d.hasHost:
		return port.Unsupportedf("the kernel has no Go body to run on %s", info.Name)
	case !info.RunsGo && !d.hasOpenCL:
		return port.Unsupportedf("the kernel has no OpenCL C to run on %s", info.Name)
	case info.Kind == driver.Host:
		if group, ok := r.Group(); ok {
			return checkGroup(group, r.Dims(), info, info.MaxGroup)
		}
		return nil
	case d.proven.Name != "" && allInside(b, r.Size(), info.MaxAlloc):
		return d.addLaunch(c, &d.proven, r, args)
	}
	return d.addLaunch(c, &d.entry, r, args)
}

// rows is a body, whatever the type of its arguments.
type rows interface{ inside(y, z int) bool }

// allInside reports whether every row of a range is inside. The indices are
// linear in y and z, so the corners decide, provided that nothing wraps around
// between them. Row 1 rules that out, as it shows the step to be below maxLen.
func allInside(b rows, size [3]int, maxLen int64) bool {
	lastY, lastZ := size[1]-1, size[2]-1
	if int64(max(lastY, lastZ)) > math.MaxInt64/4/max(maxLen, 1) {
		return false
	}
	return b.inside(0, 0) &&
		(lastY < 1 || b.inside(1, 0) && b.inside(lastY, 0)) &&
		(lastZ < 1 || b.inside(0, 1) && b.inside(0, lastZ) && b.inside(lastY, lastZ))
}

func (d *definition) strayHandle(offset int) error {
	name := ""
	for _, f := range d.fields {
		if f.offset == offset {
			name = f.name
		}
	}
	return port.Invalidf("argument %s is unset, or was made in another command group", name)
}

func (d *definition) addLaunch(c *port.Command, entry *port.Entry, r *port.Range, args arguments) error {
	info := c.Target.Info
	if err := d.needs().check(info); err != nil {
		return err
	}
	k, err := c.Target.Queue.Load(entry)
	if err != nil {
		return err
	}
	global, group, err := shape(r, d.generated, info, k.Info())
	if err != nil || global[0]*global[1]*global[2] == 0 {
		return err
	}
	l := c.AddLaunch()
	l.Kernel, l.Dims, l.Global, l.Group = k, r.Dims(), global, group
	localBytes := k.Info().LocalMemory
	if localBytes > info.LocalMemory {
		return port.Unsupportedf("the kernel needs %d bytes of local memory, and %s has %d", localBytes, info.Name, info.LocalMemory)
	}
	for i := range d.fields {
		f := &d.fields[i]
		if f.role == local {
			n := args.count(f.offset)
			if n < 1 {
				return port.Invalidf("argument %s asks for %d elements of local memory", f.name, n)
			}
			if localBytes += min(n, info.LocalMemory+1) * f.size; localBytes > info.LocalMemory {
				return port.Unsupportedf("argument %s needs more local memory than the %d bytes of %s", f.name, info.LocalMemory, info.Name)
			}
		}
		if l.Args, err = d.appendArg(l.Args, f, args, info); err != nil {
			return err
		}
	}
	if d.generated {
		size := r.Size()
		l.Args = append(appendWords(l.Args, size[:]...), port.Arg{Kind: port.TrapArg})
	}
	return nil
}

// appendArg appends the parameters that one field stands for.
func (d *definition) appendArg(list []port.Arg, f *field, args arguments, info *driver.Info) ([]port.Arg, error) {
	switch f.role {
	case value:
		return append(list, port.Arg{Kind: port.ValueArg, Value: args[f.offset:][:f.size]}), nil
	case local:
		return append(list, port.Arg{Kind: port.LocalArg, N: int64(args.count(f.offset) * f.size)}), nil
	case leases, prints:
		return append(list, port.Arg{Kind: port.ScratchArg, N: int64(args.ref(f.offset).Index())}), nil
	}
	ref := args.ref(f.offset)
	a, index := ref.Access(), int64(ref.Index())
	isImage := f.role == readsImage || f.role == writesImage
	switch {
	case !d.generated && !isImage:
		return append(list, port.Arg{Kind: port.ViewArg, N: index}), nil
	case !isImage:
		return appendWords(append(list, port.Arg{Kind: port.StoreArg, N: index}), a.Span.Lo/f.size, a.Span.Len()/f.size), nil
	}
	image := a.Buffer.Box.Image()
	if d.generated {
		list = append(list, port.Arg{Kind: port.StoreArg, N: index})
		return appendWords(list, a.Span.Lo/f.size, image.Width, image.Height, image.RowPitch/f.size), nil
	}
	if a.Span.Len() == 0 || image.Width > info.MaxImage[0] || image.Height > info.MaxImage[1] {
		return list, port.Unsupportedf("argument %s is an image of %d by %d, and %s takes from 1 by 1 to %d by %d",
			f.name, image.Width, image.Height, info.Name, info.MaxImage[0], info.MaxImage[1])
	}
	return append(list, port.Arg{Kind: port.ImageArg, N: index}), nil
}

func appendWords(list []port.Arg, words ...int) []port.Arg {
	for _, w := range words {
		list = append(list, port.Arg{Kind: port.WordArg, N: int64(w)})
	}
	return list
}
