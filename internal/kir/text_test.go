package kir

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// sample has every kind of line.
const sample = `kir 1
file "a \x60b\x60.go"
text "%d\n"
func sum.combine f32 f32
	%2 = add.f32 %0 %1
return %2
kernel k 2 group 4 2 1 unchecked
	value n 8 8 int
	buffer x 4 4 float32 write
	image m 1 1 uint8 read
	stream out 1 1 uint8
	reducer sum 4 4 float32:Plus sum.combine true 0
	local t 32 4
	table table 8 4 f32:-0 f32:#7fc00001
	%0 = load.i64 n 0
	zero t
	%1 = for.i64 -1 %0
		phase
			%2 = item.i64 0
			%3 = dim.i64 x 0
			checkindex 0:12 %2 %3
			%4 = load.f32 table %2
			%5 = call.f32 Sincos.f32 %4
			%6 = result.f32 1 %5
			store x %2 %6
			combine sum %5
			%7 = atomiccas.bool t %2 i32:-3 i32:4
		end
		%8 = block
			%9 = lt.bool %1 2
			if %9
				break %8
			else
				break %1
			end
		end
		print out 1 text:0 u64:18446744073709551615 bool:1 f64:+Inf
	end
return
`

func TestTextIsReadAndPrintedWithoutLoss(t *testing.T) {
	k, err := Parse(sample)
	if err != nil {
		t.Fatal(err)
	}
	if got := k.String(); got != sample {
		t.Errorf("got\n%s", got)
	}
	if k.Files[0] != "a `b`.go" || k.Group != [3]int{4, 2, 1} || len(k.Args) != 5 {
		t.Errorf("got %+v", k)
	}
}

func TestMalformedTextIsRefusedWithItsCause(t *testing.T) {
	for _, c := range []struct{ old, with, want string }{
		{"kir 1", "kir 3", "later version"},
		{"kir 1", "", "version is missing"},
		{"item.i64", "thing.i64", `line 19 of the IR: unknown word "thing"`},
		{"store x %2 %6", "store y %2 %6", `unknown memory "y"`},
		{"store x %2 %6", "store x %2 %60", "%60 is not defined"},
		{"store x %2 %6", "store m %2 %6", "malformed store"},
		{"store x %2 %6", "store x %4 %6", "malformed store"},
		{"lt.bool %1 2", "lt.bool %2 2", "malformed lt"}, // out of scope
		{"lt.bool %1 2", "lt.bool %1 i32:2", "malformed lt"},
		{"combine sum %5", "break %1", "malformed break"}, // out of a phase
		{"Sincos.f32", "Sinister.f32", "unknown function"},
		{"i32:-3", "i8:300", "not a constant"},
		{"checkindex 0:12", "checkindex 1:12", "malformed checkindex"},
		{"text:0", "text:1", "malformed print"},
		{"true 0", "true 2", "memory sum is malformed"},
		{"%3 = dim", "%4 = dim", "numbered in order"},
	} {
		if _, err := Parse(strings.Replace(sample, c.old, c.with, 1)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %q, got %v, want %q", c.with, err, c.want)
		}
	}
	if _, err := Parse("kir 99\nwho knows"); !errors.Is(err, ErrVersion) {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	for i := range len(sample) {
		if sample[i] == '\n' {
			f.Add(sample[:i])
			f.Add(sample[:i] + sample[min(i+9, len(sample)):])
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		k, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := Parse(k.String()); err != nil || again.String() != k.String() {
			t.Errorf("what was read does not read back: %v\n%s", err, k)
		}
	})
}

var float32Literal = regexp.MustCompile(`f32:-?\d\S*`)

// byValue respells the float32 in some text. Where two shortest decimals are equally near, versions of Go choose differently.
func byValue(text string) string {
	return float32Literal.ReplaceAllStringFunc(strings.TrimSpace(text), func(literal string) string {
		if x, err := strconv.ParseFloat(strings.TrimPrefix(literal, "f32:"), 32); err == nil {
			return fmt.Sprintf("f32:%x", x)
		}
		return literal
	})
}

func TestEveryFunctionOfTheLibraryIsWellFormed(t *testing.T) {
	functions := strings.Split(mathText, "\n\n")[1:]
	for _, text := range functions {
		f := Library(strings.Fields(text)[1])
		if err := verify(nil, f); err != nil || byValue(f.String()) != byValue(text) {
			t.Errorf("%s does not read back: %v", f.Name, err)
		}
	}
	if len(functions) < 60 || Library("Exp") != nil {
		t.Errorf("%d functions, and Exp is %v", len(functions), Library("Exp"))
	}
}
