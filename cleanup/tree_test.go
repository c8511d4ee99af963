package cleanup_test

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/device"
	st "github.com/sluice/sluice/internal/sluicetest"
)

// An object writes its name to a trail when it is released.
type object struct {
	name  string
	trail io.Writer
	err   error
}

func (o object) String() string { return o.name }

func (o object) Release() error {
	fmt.Fprint(o.trail, o.name, ";")
	return o.err
}

func TestObjectGoesOnceWhenItsOwnerUsersAndChildrenHave(t *testing.T) {
	for last := range 3 {
		var tree cleanup.Tree
		var trail st.Text
		parent := tree.Add(cleanup.Buffer, object{name: "parent", trail: &trail}, nil)
		child := tree.Add(cleanup.SubBuffer, object{name: "child", trail: &trail}, parent)
		st.Equal(t, "retained", parent.Retain(), true)
		holds := []func(){parent.Close, parent.Drop, child.Close}
		holds[(last+1)%3]()
		holds[(last+2)%3]()
		st.Equal(t, "released early", strings.Contains(trail.String(), "parent"), false)
		holds[last]()
		parent.Close()
		child.Close()
		st.Equal(t, "retained when gone", parent.Retain(), false)
		st.Equal(t, "error", tree.Close(cleanup.Buffer), nil)
		st.Equal(t, "releases", trail.String(), "child;parent;")
	}
}

func TestTeardownGoesFromLeafToRoot(t *testing.T) {
	var tree cleanup.Tree
	var trail st.Text
	for _, kind := range []cleanup.Kind{
		cleanup.Event, cleanup.Image, cleanup.Context, cleanup.Kernel, cleanup.Buffer,
		cleanup.HostAccessor, cleanup.Queue, cleanup.SubBuffer, cleanup.Program,
	} {
		tree.Add(kind, object{name: kind.String(), trail: &trail}, nil)
	}
	tree.Add(cleanup.Buffer, object{name: "newer buffer", trail: &trail}, nil)
	st.Equal(t, "live", tree.Live(), 10)
	st.Equal(t, "error", tree.Close(), nil)
	st.Equal(t, "releases", trail.String(), "host accessor;image;sub-buffer;newer buffer;buffer;kernel;program;event;queue;context;")
	st.Equal(t, "live", tree.Live(), 0)
}

func TestTeardownWaitsForUsers(t *testing.T) {
	r := st.NewRig(t, device.Host())
	var tree cleanup.Tree
	var trail st.Text
	context := tree.Add(cleanup.Context, object{name: "context", trail: &trail}, nil)
	used := tree.Add(cleanup.Buffer, object{name: "used", trail: &trail}, context)
	tree.Add(cleanup.Queue, object{name: "idle", trail: &trail}, context)
	used.Retain()
	closed := make(chan error, 1)
	go func() { closed <- tree.Close() }()
	r.Eventually("the idle one is released", func() bool { return trail.String() == "idle;" })
	st.Equal(t, "Close has returned", len(closed), 0)
	used.Drop()
	r.OK(<-closed)
	st.Equal(t, "releases", trail.String(), "idle;used;context;")
}

func TestTeardownReportsLeaksAndFailuresAndFreesAllTheSame(t *testing.T) {
	r := st.NewRig(t, device.Host())
	var tree cleanup.Tree
	for i := range 25 {
		tree.Add(cleanup.Event, object{name: fmt.Sprint("event ", i), trail: io.Discard}, nil)
		tree.Add(cleanup.Buffer, object{trail: io.Discard, err: st.ErrBoom}, nil)
	}
	tree.Add(cleanup.Event, object{trail: io.Discard}, nil).Close()
	err := tree.Close(cleanup.Event)
	r.Is(err, st.ErrBoom, "releasing buffer", "25 never released", "event 24", "and 15 more")
	leaked, _ := errors.AsType[*cleanup.LeakError](err)
	st.Equal(t, "last leak", leaked.Leaks[24], cleanup.Leak{Kind: cleanup.Event, Description: "event 0"})
	st.Equal(t, "live", tree.Live(), 0)
	r.OK(tree.Close(cleanup.Event))
}

func TestLongLineOfAncestorsIsReleasedWithoutRecursion(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(256 << 10))
	var tree cleanup.Tree
	youngest := tree.Add(cleanup.Event, object{trail: io.Discard}, nil)
	for range 50_000 {
		parent := youngest
		youngest = tree.Add(cleanup.Event, object{trail: io.Discard}, parent)
		parent.Close()
	}
	st.Equal(t, "live", tree.Live(), 50_001)
	youngest.Close()
	st.Equal(t, "live", tree.Live(), 0)
}

func TestRacingUsersAndClosersReleaseOnce(t *testing.T) {
	r := st.NewRig(t, device.Host())
	for range 300 {
		var tree cleanup.Tree
		var trail st.Text
		ref := tree.Add(cleanup.Buffer, object{name: "x", trail: &trail}, nil)
		r.Together(6, func(i int) error {
			switch {
			case i == 2:
				ref.Close()
			case i == 4:
				return tree.Close()
			case ref.Retain():
				defer ref.Drop()
				if runtime.Gosched(); trail.String() != "" {
					return errors.New("released while in use")
				}
			}
			return nil
		})
		st.Equal(t, "releases", trail.String(), "x;")
	}
}

func TestNilAndZeroRefsAreGone(t *testing.T) {
	defer func() { st.Equal(t, "panic", recover(), nil) }()
	for _, ref := range []*cleanup.Ref{{}, nil} {
		st.Equal(t, "retained", ref.Retain(), false)
		ref.Drop()
		ref.Close()
	}
}
