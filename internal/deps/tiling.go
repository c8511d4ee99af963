package deps

import "github.com/sluice/sluice/internal/region"

// Most programs that use a buffer in parts cut it into tiles, and come back to each. While no
// two of a frontier's records overlap, it is tiled: an access to a tile conflicts with that
// tile's record alone, which a map finds. The tree then only tells whether a new rectangle
// overlaps any, and its branches' times are left to go stale.

// maxTiles is how many records a tiled frontier keeps when their commands are complete.
const maxTiles = 8192

// retile makes a frontier that has lost records tiled, if it can be.
func (f *Frontier[N]) retile() {
	wasTiled := f.tiles != nil
	f.tiles = nil
	tiles := map[region.Rect]*tree[N]{}
	if f.root == nil || f.root.every(func(record *tree[N]) bool {
		tiles[record.rect] = record
		return wasTiled || !f.overlapsOther(f.root, record.rect)
	}) {
		f.tiles = tiles
	}
}

// tile returns the record of a rectangle in a tiled frontier, if it has one. If the rectangle
// overlaps any other, the frontier is tiled no more.
func (f *Frontier[N]) tile(r region.Rect) *tree[N] {
	record := f.tiles[r]
	if record == nil && f.tiles != nil && f.root != nil && f.overlapsOther(f.root, r) {
		f.tiles = nil
		f.steps += f.root.size()
		f.root.refresh()
	}
	return record
}

// overlapsOther reports whether a rectangle overlaps a record in t that is not its own.
func (f *Frontier[N]) overlapsOther(t *tree[N], r region.Rect) bool {
	if f.steps++; t.branch == nil {
		return t.rect != r && t.rect.Overlaps(r)
	}
	some, _ := t.hull.meets(r)
	return some && (f.overlapsOther(t.children[0], r) || f.overlapsOther(t.children[1], r))
}

// every reports whether something holds of all the records in t.
func (t *tree[N]) every(holds func(*tree[N]) bool) bool {
	if t.branch == nil {
		return holds(t)
	}
	return t.children[0].every(holds) && t.children[1].every(holds)
}

// refresh brings the branches in t up to date with its records.
func (t *tree[N]) refresh() *tree[N] {
	if t.branch == nil {
		return t
	}
	return t.regrow(t.children[0].refresh(), t.children[1].refresh())
}
