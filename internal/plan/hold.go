package plan

// A Hold stands for some steps that may block, and that another step follows, however distantly.
// The nil Hold stands for none.
type Hold struct {
	place  int            // of the step that it was made for
	covers map[*Hold]bool // some holds whose steps are all among its own
}

// Holds returns the hold of each step, which includes the step itself if that may block. Steps
// that have the same hold are held up by the same steps. The converse is usually true.
func (p *Plan[N]) Holds(mayBlock func(N) bool) map[*Step[N]]*Hold {
	holds := map[*Step[N]]*Hold{}
	for place, s := range p.Steps {
		var latest *Hold
		for _, before := range s.Predecessors {
			if h := holds[before]; h != nil && (latest == nil || h.place > latest.place) {
				latest = h
			}
		}
		grows := mayBlock(s.Node)
		for _, before := range s.Predecessors {
			h := holds[before]
			grows = grows || h != nil && h != latest && !latest.covers[h]
		}
		if grows {
			latest = &Hold{place, map[*Hold]bool{}}
			for _, before := range s.Predecessors {
				latest.covers[holds[before]] = true
			}
		}
		if latest != nil {
			holds[s] = latest
		}
	}
	return holds
}
