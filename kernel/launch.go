package kernel

import (
	"strings"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/wire"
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
func (d *definition) prepare(c *port.Command, r *port.Range, args arguments, b rows, run *run) error {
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
	case d.program != nil:
		return d.planProgram(c, r, args, run)
	case info.RunsGo && !d.hasHost:
		return port.Unsupportedf("the kernel has no Go body to run on %s", info.Name)
	case !info.RunsGo && !d.hasOpenCL:
		return port.Unsupportedf("the kernel has no OpenCL C to run on %s", info.Name)
	case info.Kind == driver.Host:
		if group, ok := r.Group(); ok {
			return checkGroup(group, r.Dims(), info, info.MaxGroup)
		}
		return nil
	}
	entry := &d.entry
	if d.proven.Name != "" && allInside(b, r.Size(), info.MaxAlloc) {
		entry = &d.proven
	}
	if err := d.needs().check(info); err != nil {
		return err
	}
	return d.addLaunch(c, entry, r, args, 0)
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

// addLaunch adds that of a kernel whose items each need some bytes of private memory.
func (d *definition) addLaunch(c *port.Command, entry *port.Entry, r *port.Range, args arguments, private int) error {
	info := c.Target.Info
	k, err := c.Target.Queue.Load(entry)
	if err != nil {
		return err
	}
	limit, err := groupLimit(private, info, k.Info())
	if err != nil {
		return err
	}
	global, group, err := shape(r, d.generated, info, k.Info().RequiredGroup, limit)
	if err != nil || global[0]*global[1]*global[2] == 0 {
		return err
	}
	l := c.AddLaunch()
	l.Kernel, l.Dims, l.Global, l.Group = k, r.Dims(), global, group
	localBytes := k.Info().LocalMemory
	if err := checkLocal(localBytes, info); err != nil {
		return err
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
