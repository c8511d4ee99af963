package gen_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/gen"
)

const (
	readOnly     = "this writes to x, a read-only parameter of k: declare that as a kernel.InOut"
	race         = "the items race here"
	earlierRound = "a struct or an array that refers to a variable from an earlier round of a loop is not"

	changed = "package-level variable t, which k.go:"

	view = "type view struct{ s []int32 }"
)

// body returns a kernel with some statements, and any declarations after it.
func body(statements string, after ...string) string {
	return "//sluice:kernel\nfunc k(i kernel.Index, x kernel.In[int32], y kernel.InOut[int32]) {\n" + statements + "\n}\n" + strings.Join(after, "\n")
}

func inGroup(statements string, after ...string) string {
	return "//sluice:kernel group=8\nfunc k(g kernel.Group, n int, y kernel.InOut[int32]) {\n" + statements + "\n}\n" + strings.Join(after, "\n")
}

// changing returns a kernel that reads a table, and a function that has some statements.
func changing(statements string, after ...string) string {
	return body("y[i] = §t[0][0]", append(after, "type row [2]int32", "var t = []row{{1, 2}, {3, 4}}", "func init() { "+statements+" }")...)
}

// refusals pairs a source, in which § marks a position, with the start of the
// message for that position.
var refusals = [][2]string{
	{body("§x[i] = 1"), readOnly},
	{body("§x[i]++"), readOnly},
	{body("z := x[1:][:2]; §z[0] += 1"), readOnly},
	{body("z := []int32(y); for range 2 { §z[0] = 1; z = x }"), readOnly},
	{body("p := &x[i]; §*p = 1"), readOnly},
	{body("for _, §x[0] = range y {}"), readOnly},
	{body("§atomic.AddInt32(&x[i], 1)"), readOnly},
	{body("set(y); set(x)", "func set(s []int32) { §s[0] = 1 }"), readOnly},
	{body("§pick(i, y, x)[0] = 1", "func pick(i int, a, b []int32) []int32 { if i > 0 { return a }; return b }"), readOnly},
	{body("v := view{x}; w := v; w.set()", view, "func (v *view) set() { §v.s[0] = 1 }"), readOnly},
	{body("v := view{y}; p := &v.s; for range 2 { §v.s[i] = 1; *p = x }", view), readOnly},
	{body("a := [2]view{{y}, {x}}; §a[i&1].s[i] = 1", view), readOnly},
	{body("v := view{y}; o := struct{ *view }{&v}; o.s = x; §v.s[i] = 1", view), readOnly},
	{"type c struct{ n int }\nfunc (p *c) inc() { §p.n++ }\n//sluice:kernel\nfunc k(x kernel.In[c]) { x[0].inc() }", readOnly},
	{"//sluice:kernel\nfunc k(m kernel.ImageIn[uint8]) { §kernel.ImageOut[uint8](m).Set(0, 0, 1) }", "this writes to m, a read-only"},
	{"//sluice:kernel\nfunc k(m kernel.ImageIn[uint8]) { m.§Data[0] = 1 }", "an image's Data is not supported in a kernel: use At and Set"},
	{"//sluice:kernel\nfunc k(w kernel.WindowIn[int]) { §w.Plane(1).Row(0)[0] = 1 }", "this writes to w, a read-only parameter of k: declare that as a kernel.WindowOut"},
	{"//sluice:kernel\nfunc k(w kernel.WindowOut[int]) { w.§Data[0] = 1 }", "a window's Data is not supported in a kernel: use At, Set, Row and Plane"},
	{"//sluice:kernel\nfunc k(w kernel.WindowOut[int]) { §w.Width++ }", "this writes to the size of an image or a window"},
	{body("_ = §kernel.WindowIn[int32]{Data: x}"), "a literal of type kernel.WindowIn[int32] is not"},
	{"import \"github.com/sluice/sluice/buffer\"\n//sluice:kernel\nfunc k(§w *buffer.Window[int]) {}", "a parameter of type *buffer.Window[int] does not say"},

	{body("f(i)", "func f(n int) { g(n) }", "func g(n int) { §f(n) }"), "recursion is not supported in a kernel: write f as a loop"},
	{body("f(i)", "func f[T any](v T) { §f([1]T{v}) }"), "recursion is not"},
	{body("y[i] = §t[0]", "var t [2]int32"), "package-level variable t, which is not set to an array, slice or struct literal, is not supported in a kernel: pass it"},
	{body("y[i] = §t", "var t int32 = 1"), "package-level variable t, which is not set to"},
	{body("y[i] = §t[0]", "var t = map[int]int32{}"), "package-level variable t, which is not set to"},
	{body("y[i] = §T[0]", "var T = [1]int32{1}"), "package-level variable T, which any package could change, is not"},
	{body("y[i] = §t[0]", "var t = [1]int32{1, 2}"), "package-level variable t, whose declaration has an error, is not"},
	{body("y[i] = §t[0]", "var t, n = [1]int32{n}, int32(1)"), "package-level variable t, whose elements are not all constants, is not"},
	{body("y[i] = §t[0][0]", "var t = [][]int32{{1}}"), "package-level variable t, which holds slices or pointers, is not"},
	{body("y[i] = §t[i]", "var t = []int32{9000: 1}"), "package-level variable t, with which the tables take more than 32 KiB, is not"},
	{body("§t[i] = 1", "var t = [2]int32{1}"), "package-level variable t, which k.go:6:1 may change, is not supported in a kernel: use a copy"},
	{changing("t[0][1]++"), changed},
	{changing("t = nil"), changed},
	{changing("for _, t[0] = range t {}"), changed},
	{changing("var s = t[1:]; p := &s[0]; (*p)[0] = 1"), changed},
	{changing("p := &t; s := *p; s[0] = row{}"), changed},
	{changing("t[0].clear()", "func (r *row) clear() { *r = row{} }"), changed},
	{changing("(*row).clear(&t[0], nil)", "func (r *row) clear(*row) { *r = row{} }"), changed},
	{changing("set(t[0][:])", "func set[T any](s []T) { copy(s, s[1:]) }"), changed},
	{changing("leak()[0][0] = 1", "func leak() (s []row) { s = t; return }"), changed},
	{changing("fmt.Sscan(\"1\", &t[0][0])"), changed},
	{changing("", "var rest = t[1:]"), changed},
	{body("_ = §make([]int, 2)"), "make is not supported in a kernel: a device cannot allocate"},
	{body("§clear(y)"), "clear is not supported in a kernel: write a loop"},
	{body("§copy(x, y)"), readOnly},
	{body("var b [4]byte; copy(b[:], §\"text\")"), "type string is not"},
	{"import \"encoding/binary\"\n//sluice:kernel\nfunc k(x kernel.In[byte]) { §binary.BigEndian.PutUint16(x, 1) }", readOnly},
	{"import \"encoding/binary\"\n//sluice:kernel\nfunc k(x kernel.In[byte]) { §binary.Uvarint(x) }", "calling encoding/binary.Uvarint is not"},
	{"import \"math/bits\"\n" + body("§bits.Div64(1, 2, 3)"), "bits.Div64 is not"},
	{body("§panic(1)"), "panic is not"},
	{body("§fmt.Println(i)"), "calling fmt.Println is not"},
	{body("_ = §math.J0(1)"), "math.J0 is not"},
	{body("f := §func() {}; f()"), "a function value is not"},
	{body("§f(1, 2)", "func f(...int) {}"), "calling a variadic function is not"},
	{body("§defer f()", "func f() {}"), "defer is not"},
	{body("§go f()", "func f() {}"), "a go statement is not"},
	{body("§goto end; end:"), "goto is not"},
	{body("§select {}"), "a channel is not"},
	{body("s := §\"text\"; _ = s"), "type string is not"},
	{body("var §m map[int]int; _ = m"), "type map[int]int is not"},
	{body("var §v any = 1; _ = v"), "type any is not"},
	{body("f(i)", "func f(§v any) {}"), "type any is not"},
	{body("_ = §[]int{1}"), "a literal of type []int is not"},
	{body("var §s struct{ p *int }; _ = s"), "the zero *int is not supported in a kernel: give the variable a value"},
	{body("_ = §struct{ x []int32; p *int }{x: x}"), "the zero *int is not supported in a kernel: give it a value in the literal"},
	{body("_ = §[2]*int32{&y[0]}"), "the zero *int32 is not"},
	{body("var v view; for range y { var §a [2]int32; a[0] = v.s[0]; v.s = a[:] }", view), earlierRound},
	{body("p := &y; for range y { §s := (*p)[1:]; p = &s }"), earlierRound},
	{"type own kernel.ImageIn[uint8]\n//sluice:kernel\nfunc k(m kernel.ImageIn[uint8]) { _ = §own(m).Data }", "converting kernel.ImageIn[uint8] to p.own is not"},
	{body("var §p *int; _ = p"), "the zero *int is not"},
	{body("if x == §nil {}"), "nil is not"},
	{body("_ = §[2]int32(x)"), "converting a slice to an array is not"},
	{body("var n int32; §atomic.AddInt32(&n, 1)"), "an atomic operation on one item's variable is not"},
	{body("var v float32; §kernel.AtomicAdd(&v, 1)"), "an atomic operation on one item's variable is not"},
	{"//sluice:kernel\nfunc k(x kernel.In[float64]) { §kernel.AtomicMax(&x[0], 1) }", readOnly},
	{body("for range §f {}", "func f(func() bool) {}"), "ranging over a function is not"},
	{body("y[i] = §c", "const c = missing"), "the declaration of c has an error"},
	{body("y[i] = §f().n", "func f() missing"), "the declaration of f has an error"},
	{"import \"example.com/user/absent\"\n" + body("y[i] = absent.§F()"), "the declaration of F has an error, or is in a package that did not load"},
	{body("var §a [1 << 40]int32; y[i] = a[i]"), "type [1099511627776]int32, of more than 256 MiB, is not"},
	{body("y[i] = §missing"), "undefined: missing"},
	{"//sluice:kernel\nfunc k(out stream.Printer) { out.Print(§[2]int{}) }", "printing a [2]int is not"},
	{"//sluice:kernel\nfunc k(out stream.Printer) { out.Print(§1i) }", "printing a complex128 is not"},
	{"//sluice:kernel group=4\nfunc k(g kernel.Group, x kernel.InOut[int]) { for range g.Items() { §reduction.ReduceGroup[reduction.Plus](g, x) } }", "a phase inside a phase"},
	{"//sluice:kernel group=4\nfunc k(g kernel.Group, x kernel.InOut[int]) { §reduction.ScanGroup[reduction.Pooled](g, x) }", "reduction.Pooled works on a reduction.Moments"},
	{"//sluice:kernel\nfunc k(§r *reduction.Var[complex64, reduction.Minimum]) {}", "reduction.Minimum does not apply to complex64"},

	{inGroup("for range g.Items() { §return }"), "a return inside a phase is not"},
	{inGroup("for range g.Items() { §break }"), "leaving a phase early is not"},
	{inGroup("outer: for { for range g.Items() { §continue outer } }"), "leaving a phase early is not"},
	{inGroup("for range g.Items() { §for range g.Items() {} }"), "a phase inside a phase is not"},
	{inGroup("g.Size = 4; for range §g.Items() {}"), "a phase of a changed group is not"},

	{inGroup("var sum int32; for i := range g.Items() { §sum += y[i] }; y[g.ID] = sum"), race},
	{inGroup("for range g.Items() { §n++ }; y[g.ID] = int32(n)"), race},
	{inGroup("for i := range g.Items() { §y[g.ID] += int32(i) }"), race},
	{inGroup("var last int32; for i := range g.Items() { §last = y[i] }; y[g.ID] = last"), race},
	{inGroup("var sum int32; for i := range g.Items() { if i < n { §sum += y[i] } }; y[g.ID] = sum"), race},
	{inGroup("var sum int32; for i := range g.Items() { if i >= 4 { continue }; §sum += y[i] }; y[g.ID] = sum"), race},
	{inGroup("var zeros int32; for i := range g.Items() { if y[i] == 0 { §zeros++ } }; y[g.ID] = zeros"), race},
	{inGroup("var best int32; for i := range g.Items() { if y[i] > best { §best = y[i] } }; y[g.ID] = best"), race},
	{inGroup("var s [2]int32; for i := range g.Items() { for j := range 2 { add(&s[j], y[i]) } }; y[g.ID] = s[1]",
		"func add(p *int32, v int32) { §*p += v }"), race},
	{"//sluice:kernel group=4,4\nfunc k(g kernel.Group2, y kernel.InOut[int32]) { for it := range g.Items() { §y[it.Y] += int32(it.X) } }", race},
	{"//sluice:kernel group=4,4\nfunc k(g kernel.Group2, y kernel.InOut[int32]) { for it := range g.Items() { if it.X == 0 { §y[0]++ } } }", race},
	{inGroup("var sum int32; for i := range g.Items() { if j := g.ID*g.Size + i; j > 0 && j < n { §sum += y[j] } }; y[g.ID] = sum"), race},
	{inGroup("var sum int32; for i := range g.Items() { if i == 0 || i >= len(y) { continue }; §sum += y[i] }; y[g.ID] = sum"), race},
	{body("§y[0] += x[i]"), race},
	{body("if i >= len(x) { return }; §y[0] += x[i]"), race},

	{body("", "func §len() {}"), "this hides Go's own len"},

	{"//sluice:kernel\nfunc k(§x []float32) {}", "a parameter of type []float32 does not say what the kernel does to it: use kernel.In[float32]"},
	{"//sluice:kernel\nfunc k(§x *int) {}", "a kernel cannot take a pointer"},
	{"//sluice:kernel\nfunc k(§x struct{}) {}", "type struct{}, which has no size, is not"},
	{"//sluice:kernel\nfunc k(§x kernel.In[*int]) {}", "a *int inside a buffer or an argument is not"},
	{view + "\n//sluice:kernel\nfunc k(§v view) {}", "a []int32 inside a buffer or an argument is not"},
	{"//sluice:kernel\nfunc k(a bool, §i kernel.Index) {}", "a kernel.Index must be the kernel's first parameter"},
	{"//sluice:kernel\nfunc k(§i int) {}", "a plain int cannot come first: write kernel.Index"},
	{"//sluice:kernel\nfunc k() §int { return 0 }", "a kernel cannot return results"},
	{"type t int\n//sluice:kernel\nfunc §(t) k() {}", "a method cannot be a kernel"},
	{"//sluice:kernel\nfunc k[§T any](x kernel.In[T]) {}", "the constraint of T lists no types"},
	{"//sluice:kernel T=bool\nfunc §k[T int | uint](x kernel.In[T]) {}", "bool does not satisfy"},
	{"§//sluice:kernel\nfunc K() {}", "the constructor would also be called K"},
	{"var K int\n//sluice:kernel\nfunc §k() {}", "the constructor's name, K, is taken"},
	{"§//sluice:kernel\nfunc k(kernel.Group2) {}", "a work-group kernel needs its group's size in each dimension, and in no other: write group=16,16"},
	{"//sluice:kernel §group=0\nfunc k(kernel.Group) {}", `"0" is not a work-group size`},
	{"//sluice:kernel §fast\nfunc k() {}", `bad option "fast"`},
	{"§//sluice:kernel\n\nfunc k() {}", "this directive marks nothing"},
	{"§//sluice:kernal\nfunc k() {}", "unknown directive"},
	{"§// sluice:kernel\nfunc k() {}", "a directive has no space"},
	{"//sluice:kernel\nfunc k(§r reduction.Var[int, reduction.Plus]) {}", "a reducer cannot be copied"},
	{"type op struct{}\n//sluice:kernel\nfunc k(§r *reduction.Var[int, op]) {}", "p.op is not an operator"},
	{"type op struct{}\nfunc (op) Combine(a, b int) int { return a §/ b }\n//sluice:kernel\nfunc k(r *reduction.Var[int, op]) {}", "an operator that can fail is not"},
}

const head = `package p
import ("fmt"; "math"; "sync/atomic")
import ("github.com/sluice/sluice/kernel"; "github.com/sluice/sluice/reduction"; "github.com/sluice/sluice/stream")
`

func TestOneItemMayChangeASharedPlace(t *testing.T) {
	files := make(map[string]string)
	for i, text := range []string{
		body("if i == 0 { y[0] += x[i] }"),
		body("if i+1 < len(x) { y[i+1] = x[i] } else { y[0] = x[i] }"),
		body("if i >= len(x)-1 { y[0] += x[i] }"),
		body("if i+1 < len(x) { return }; y[0] += x[i]"),
		body("if i%len(x) == 3 { y[0] += x[i] }"),
		body("if i > 0 && x[i-1] < 0 && x[i] >= 0 { y[0] = int32(i) }"),
		inGroup("for i := range g.Items() { if i >= g.Size-1 { y[g.ID] += int32(i) } }"),
		inGroup("for i := range g.Items() { if n <= i && i < n+1 { y[g.ID]++ } }"),
		inGroup("for i := range g.Items() { if int32(i) == y[0] { y[g.ID+1]++ } }"),
	} {
		files[fmt.Sprintf("p%d/k.go", i)] = head + text
	}
	if _, _, err := gen.Plan(newModule(t, files), "./..."); err != nil {
		t.Error(err)
	}
}

func TestWhatIsNotSupportedIsRefusedWithItsPosition(t *testing.T) {
	files := make(map[string]string)
	for i, r := range refusals {
		files[fmt.Sprintf("p%d/k.go", i)] = head + strings.Replace(r[0], "§", "", 1)
	}
	changes, _, err := gen.Plan(newModule(t, files), "./...")
	if err == nil || changes != nil {
		t.Fatalf("got %d changes and error %v", len(changes), err)
	}
	got := make(map[string]string)
	for line := range strings.Lines(strings.ReplaceAll(err.Error(), `\k.go`, "/k.go")) {
		file, message, _ := strings.Cut(line, ":")
		got[file] += message
	}
	for i, r := range refusals {
		before, _, _ := strings.Cut(head+r[0], "§")
		want := fmt.Sprintf("%d:%d: %s", 1+strings.Count(before, "\n"), len(before)-strings.LastIndex(before, "\n"), r[1])
		if got := got[fmt.Sprintf("p%d/k.go", i)]; !strings.HasPrefix(got, want) {
			t.Errorf("for\n%s\ngot  %s\nwant %s", r[0], strings.TrimSpace(got), want)
		}
	}
}
