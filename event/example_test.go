package event_test

import (
	"context"
	"fmt"
	"log"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/queue"
)

// Events order commands that share no buffer. A user event stands for work that is
// done outside the graph.
func Example() {
	g := graph.New()
	q, err := queue.New(g, device.Host())
	if err != nil {
		log.Fatal(err)
	}
	arrived, set := g.NewUserEvent()
	done, err := q.SubmitEvent(func(h *queue.Handler) {
		h.DependsOn(arrived)
		h.HostTask(func(context.Context) error { return nil })
	})
	if err != nil {
		log.Fatal(err)
	}
	arrived.Release()

	fmt.Println(done.Status())
	set(nil)
	err = done.Wait(context.Background())
	fmt.Println(done.Status(), err)
	done.Release()
	fmt.Println(g.Close())
	// Output:
	// submitted
	// complete <nil>
	// <nil>
}
