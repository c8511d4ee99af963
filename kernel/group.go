package kernel

import "iter"

// Group is the first parameter of a Go kernel that runs once for each
// work-group. The kernel's own variables are shared by the group's items, in
// local memory, and each loop over [Group.Items] is a phase.
type Group struct {
	ID    Index // of this group
	Count int   // of groups
	Size  int   // in items, as the kernel's directive gives it
}

// Items yields the index of each item within the group. On a device the items
// run at once, and all finish before anything after the loop starts.
func (g Group) Items() iter.Seq[Index] {
	return func(yield func(Index) bool) {
		for x := range g.Size {
			if !yield(x) {
				return
			}
		}
	}
}

// Group2 is a [Group] in two dimensions.
type Group2 struct{ ID, Count, Size Index2 }

// Items is like [Group.Items].
func (g Group2) Items() iter.Seq[Index2] {
	return func(yield func(Index2) bool) {
		for y := range g.Size.Y {
			for x := range g.Size.X {
				if !yield(Index2{x, y}) {
					return
				}
			}
		}
	}
}

// Group3 is a [Group] in three dimensions.
type Group3 struct{ ID, Count, Size Index3 }

// Items is like [Group.Items].
func (g Group3) Items() iter.Seq[Index3] {
	return func(yield func(Index3) bool) {
		for z := range g.Size.Z {
			for y := range g.Size.Y {
				for x := range g.Size.X {
					if !yield(Index3{x, y, z}) {
						return
					}
				}
			}
		}
	}
}
