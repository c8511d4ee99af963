package deps

import (
	"math/bits"

	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/region"
)

// A tree is one record, or a branch with two subtrees. It is a crit-bit tree, whose key
// is a rectangle's pitch and then the interleaved bits of its start, end and width. That
// needs no balancing, and keeps rectangles that are alike in one subtree.
type tree[N comparable] struct {
	*branch[N]
	rect region.Rect // of the record, or of one that has the subtree's common key
	// The times of the latest write and of the latest access, or zero.
	written, used uint64

	writer  N
	readers []N
}

type branch[N comparable] struct {
	bit      int // the highest in which the keys differ
	children [2]*tree[N]
	records  int
	hull     hull

	writers, users join[N]
}

// A join stands for some of the nodes in a subtree, until that changes.
type join[N any] struct {
	node            N
	current, exists bool
}

const pitchBits = 3 * bits.UintSize // where the pitch starts in a key

func fields(r region.Rect) [3]int { return [...]int{r.Width, r.Extent.Hi, r.Extent.Lo} }

// highestDifference returns the highest bit in which two keys differ, or a negative number.
func highestDifference(a, b region.Rect) int {
	if a.Pitch != b.Pitch {
		return pitchBits + bits.Len(uint(a.Pitch^b.Pitch)) - 1
	}
	top := func(x, y, field int) int { return 3*(bits.Len(uint(x^y))-1) + field }
	return max(top(a.Width, b.Width, 0), top(a.Extent.Hi, b.Extent.Hi, 1), top(a.Extent.Lo, b.Extent.Lo, 2))
}

func keyBit(r region.Rect, bit int) int {
	if bit >= pitchBits {
		return r.Pitch >> (bit - pitchBits) & 1
	}
	return fields(r)[bit%3] >> (bit / 3) & 1
}

func (t *tree[N]) isRecordOf(r region.Rect) bool {
	return t.branch == nil && t.rect.Extent == r.Extent && t.rect.Width == r.Width && t.rect.Pitch == r.Pitch
}

// find returns the record of a rectangle, or nil.
func (t *tree[N]) find(r region.Rect) *tree[N] {
	for t.branch != nil {
		t = t.children[keyBit(r, t.bit)]
	}
	if t.rect != r {
		return nil
	}
	return t
}

// insert returns the tree with a record for an access, and that record, which may be new.
// The branches above the record take the time of the access.
func (t *tree[N]) insert(r region.Rect, e Effect, now uint64) (root, record *tree[N]) {
	if t != nil && t.isRecordOf(r) {
		return t, t
	}
	if t == nil {
		record = &tree[N]{rect: r}
		return record, record
	}
	if bit := highestDifference(t.rect, r); t.branch == nil || bit > t.bit {
		record = &tree[N]{rect: r}
		children := [2]*tree[N]{t, t}
		children[keyBit(r, bit)] = record
		t = &tree[N]{rect: r, branch: &branch[N]{bit: bit}}
		t.regrow(children[0], children[1])
	} else {
		side := keyBit(r, t.bit)
		if t.children[side], record = t.children[side].insert(r, e, now); record.used == 0 {
			t.regrow(t.children[0], t.children[1])
		}
	}
	if t.used, t.users.current = now, false; e.writes() {
		t.written, t.writers.current = now, false
	}
	return t, record
}

// dropCovered returns the tree without the records that lie within a dense rectangle,
// other than that rectangle's own.
func (t *tree[N]) dropCovered(r region.Rect) *tree[N] {
	if t == nil || t.isRecordOf(r) {
		return t
	}
	switch h := t.bounds(); {
	case contains(r.Extent, h.outer):
		return nil
	case t.branch == nil || h.inner.Lo < r.Extent.Lo || h.inner.Hi > r.Extent.Hi || !h.outer.Overlaps(r.Extent):
		return t
	}
	left, right := t.children[0].dropCovered(r), t.children[1].dropCovered(r)
	if left.size()+right.size() == t.records {
		return t
	}
	return t.regrow(left, right)
}

// regrow gives a branch its children, either of which may be nil, and returns what is
// to stand in its place.
func (t *tree[N]) regrow(left, right *tree[N]) *tree[N] {
	switch {
	case left == nil:
		return right
	case right == nil:
		return left
	}
	t.written, t.used = max(left.written, right.written), max(left.used, right.used)
	t.children, t.records, t.hull = [2]*tree[N]{left, right}, left.size()+right.size(), left.bounds().union(right.bounds())
	t.writers, t.users = join[N]{}, join[N]{}
	return t
}

func (t *tree[N]) size() int {
	switch {
	case t == nil:
		return 0
	case t.branch == nil:
		return 1
	}
	return t.records
}

func (t *tree[N]) bounds() hull {
	if t.branch != nil {
		return t.hull
	}
	return hullOf(t.rect)
}

func contains(outer, inner interval.Span) bool { return outer.Lo <= inner.Lo && inner.Hi <= outer.Hi }
