package graph

import "github.com/sluice/sluice/internal/port"

// Hurry has a command that is being described run solo, if it can.
func Hurry(h *port.Handler) {
	c := h.Command()
	for _, pass := range c.Passes {
		pass.Cost.Store(1)
	}
	s := c.Draft.(*node).s
	s.lock()
	defer s.unlock()
	s.solo.streak = maxBatch
}
