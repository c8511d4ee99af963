package strict

import "fmt"

type kind uint8

const (
	contextKind kind = iota
	bufferKind
	subBufferKind
	imageKind
	programKind
	kernelKind
	laneKind
	fenceKind
)

func (k kind) String() string {
	return [...]string{"context", "buffer", "sub-buffer", "image", "program", "kernel", "lane", "fence"}[k]
}

func (o *Objects) of(k kind) *int {
	return [...]*int{&o.Contexts, &o.Buffers, &o.SubBuffers, &o.Images, &o.Programs, &o.Kernels, &o.Lanes, &o.Fences}[k]
}

// An object is the lifetime of anything that the device makes.
type object struct {
	device          *Device
	kind            kind
	id              int
	parent, context *object
	children        int // that are alive
	released        bool
	uses            map[*lane]use
}

// A use holds the positions in a lane of the last command that used an object,
// and of the last that is known to write it.
type use struct{ last, write int }

func (d *Device) newObject(k kind, parent *object) *object {
	d.objects++
	o := &object{device: d, kind: k, id: d.objects, parent: parent}
	o.context = o
	if parent != nil {
		o.context = parent.context
		parent.children++
	}
	d.live[o.id] = o
	*d.counts.Made.of(k)++
	*d.counts.Live.of(k)++
	return o
}

func (o *object) String() string { return fmt.Sprintf("%v %d", o.kind, o.id) }

func (o *object) base() *object { return o }

// baseOf returns the object behind an interface of package driver, or nil if
// this driver did not make it.
func baseOf(v any) *object {
	if ours, ok := v.(interface{ base() *object }); ok {
		return ours.base()
	}
	return nil
}

// usedBy notes that the lane's latest command uses o.
func (o *object) usedBy(l *lane, write bool) {
	if o.uses == nil {
		o.uses = make(map[*lane]use)
	}
	u := o.uses[l]
	u.last = l.enqueued
	if write {
		u.write = l.enqueued
	}
	o.uses[l] = u
}

// user returns a lane with pending work that uses o, or nil.
func (o *object) user() *lane {
	for l, u := range o.uses {
		if u.last > l.observed && !o.device.lost {
			return l
		}
	}
	return nil
}

// Release implements driver.Object. Like a real driver, it does not tell its
// caller of a violation.
func (o *object) Release() error { return o.release(func() {}) }

// release calls free, with the device locked, if this is the first release.
func (o *object) release(free func()) error {
	d := o.device
	defer d.lock()()
	failure := d.count("Release")
	if o.released {
		_ = d.violate(ErrOverRelease, "%v", o)
		return failure
	}
	if l := o.user(); l != nil {
		_ = d.violate(ErrInUse, "%v, by work on %v that nobody has waited for", o, l)
	}
	if o.children > 0 {
		_ = d.violate(ErrParentFirst, "%v, with %d alive", o, o.children)
	}
	free()
	o.released = true
	if o.parent != nil {
		o.parent.children--
	}
	delete(d.live, o.id)
	*d.counts.Live.of(o.kind)--
	return failure
}
