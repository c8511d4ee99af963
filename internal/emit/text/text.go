// Package text is what the back ends that print source code have in common: lines
// that are indented by their braces, and a name or an expression for each value.
package text

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/sluice/sluice/internal/kir"
)

// Lines is source code in a language with braces.
type Lines []string

// Printf adds a line.
func (l *Lines) Printf(format string, args ...any) { *l = append(*l, fmt.Sprintf(format, args...)) }

// String returns the lines, indented.
func (l Lines) String() string {
	var b strings.Builder
	depth := 0
	for _, line := range l {
		if strings.HasPrefix(line, "}") {
			depth--
		}
		b.WriteString(strings.Repeat("\t", depth) + line + "\n")
		if strings.HasSuffix(line, "{") {
			depth++
		}
	}
	return b.String()
}

// Values holds the text that stands for each value of a function.
type Values struct {
	text  []string
	uses  []int
	far   []bool // it is used inside a loop that it stands outside of
	names int
}

// NewValues counts the uses of the values of f.
func NewValues(f *kir.Func) *Values {
	v := &Values{text: make([]string, f.IDs), uses: make([]int, f.IDs), far: make([]bool, f.IDs)}
	for in := range kir.Walk(f.Body) {
		for _, arg := range in.Args {
			v.uses[arg.ID]++
			v.far[arg.ID] = v.far[arg.ID] || arg.Depth != in.Depth
		}
		if in.Op.Checks() { // a check prints its operands again, in its error
			for _, arg := range in.Args {
				v.uses[arg.ID]++
			}
		}
	}
	for _, r := range f.Results {
		v.uses[r.ID]++
	}
	return v
}

// Used reports whether anything uses a value, or leaves a construct.
func (v *Values) Used(in *kir.Instr) bool { return v.uses[in.ID] > 0 }

// Of returns the text for a value.
func (v *Values) Of(in *kir.Instr) string { return v.text[in.ID] }

// Bind makes some text stand for a value.
func (v *Values) Bind(in *kir.Instr, text string) { v.text[in.ID] = text }

// Fresh returns a new name.
func (v *Values) Fresh() string {
	v.names++
	return fmt.Sprint("v", v.names)
}

// Name gives a value a new name, and returns it.
func (v *Values) Name(in *kir.Instr) string {
	v.Bind(in, v.Fresh())
	return v.Of(in)
}

// Fold lets an expression stand for a value that is used once and needs no variable
// of its own, and reports whether it did.
func (v *Values) Fold(in *kir.Instr, expression string) bool {
	const longest = 60
	if v.uses[in.ID] != 1 || v.far[in.ID] || !in.Op.Computes() || len(expression) > longest {
		return false
	}
	v.Bind(in, expression)
	return true
}

// Bare returns an expression without parentheses around the whole of it.
func Bare(expression string) string {
	depth := 0
	for i, r := range expression {
		switch r {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth == 0 {
			if i > 0 && i == len(expression)-1 {
				return expression[1:i]
			}
			break
		}
	}
	return expression
}

// Identifier returns the letters and digits of a name that are ASCII, with an
// underscore for each other character. Its user must make it unique.
func Identifier(name string) string {
	return strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return r
		}
		return '_'
	}, name)
}
