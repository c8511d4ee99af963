package cleanup_test

import (
	"errors"
	"fmt"

	"github.com/sluice/sluice/cleanup"
	"github.com/sluice/sluice/graph"
)

// Closing a graph frees everything, and lists what the program should have released.
func Example() {
	g := graph.New(graph.Cleanup(cleanup.AfterEnqueue()))
	_, set := g.NewUserEvent() // never released
	set(nil)

	if leaked, ok := errors.AsType[*cleanup.LeakError](g.Close()); ok {
		for _, leak := range leaked.Leaks {
			fmt.Println("leaked:", leak.Kind)
		}
	}
	fmt.Println("alive:", g.Stats().Live())
	// Output:
	// leaked: event
	// alive: 0
}

type resource string

func (r resource) Release() error {
	_, err := fmt.Println("released the", r)
	return err
}

// A parent outlasts its children, in whatever order they are closed.
func ExampleTree() {
	var tree cleanup.Tree
	parent := tree.Add(cleanup.Buffer, resource("buffer"), nil)
	child := tree.Add(cleanup.SubBuffer, resource("sub-buffer"), parent)

	parent.Close()
	fmt.Println("alive:", tree.Live())
	child.Close()
	// Output:
	// alive: 2
	// released the sub-buffer
	// released the buffer
}
