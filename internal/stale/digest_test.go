package stale

import (
	"slices"
	"strings"
	"testing"
)

const source = `package p

import (
	"math"
	b "math/bits"
)

// f is a kernel.
//
//sluice:kernel group=8
func f(x, y int) int {
	return g(x, "a") - b.Len(1)
}

const (
	one = iota + 1
	two
)
`

func digestsIn(text string) (list []string) {
	for _, d := range Declarations([]byte(text)) {
		list = append(list, d.Digest)
	}
	return list
}

func TestOnlyWhatTheCompilerSeesChangesADigest(t *testing.T) {
	const pkg, mathImport, bitsImport, function, constants, none = 0, 1, 2, 3, 4, -1
	before := digestsIn(source)
	for _, c := range []struct {
		old, with string
		changes   int
	}{
		{"\n", "\r\n", none},
		{"package", "\ufeffpackage", none},
		{"is a kernel", "is no kernel", none},
		{`g(x, "a")`, "g(\n\t\tx, /* first */\n\t\t\"a\",\n\t)", none},
		{"{\n\treturn g(x, \"a\") - b.Len(1)\n}", `{ return g(x, "a")-b.Len(1) }`, none},
		{"(\n\t\"math\"\n\tb \"math/bits\"\n)", "\"math\"\nimport b \"math/bits\"", none},
		{"package p", "package q", pkg},
		{`"math"`, `"example.com/math"`, mathImport},
		{`b "math`, `c "math`, bitsImport},
		{"group=8", "group=16", function},
		{`"a"`, `"b"`, function},
		{") - b", ")\n-b", function},
		{"\tone", "\tzero\n\tone", constants},
	} {
		after := digestsIn(strings.ReplaceAll(source, c.old, c.with))
		for i, digest := range before[:constants+1] {
			if changed := !slices.Contains(after, digest); changed != (i == c.changes) {
				t.Errorf("with %q, declaration %d changed: %v", c.with, i, changed)
			}
		}
	}
}
