package ptxsim

import (
	"fmt"
	"strconv"
	"strings"
)

// A scanner splits PTX into words, strings and single marks. It keeps the
// first error, and after one it behaves as if the text had ended, so its
// callers need to check only where they could not otherwise go on.
type scanner struct {
	token     string // the next token, or "" at the end
	rest      string // the text after it
	tokenLine int32
	line      int32 // the line of the token last taken
	err       error
}

func newScanner(text string) scanner {
	s := scanner{rest: text, tokenLine: 1}
	s.next()
	return s
}

func (s *scanner) fail(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf("ptxsim: line %d: %s", s.line, fmt.Sprintf(format, args...))
	}
	s.token, s.rest = "", ""
}

// next takes a token.
func (s *scanner) next() string {
	taken := s.token
	s.line = s.tokenLine
	s.skipSpace()
	n := 0
	for n < len(s.rest) && inWord(s.rest[n]) {
		n++
	}
	if n == 0 && s.rest != "" {
		n = 1
		if s.rest[0] == '"' {
			n += strings.IndexByte(s.rest[1:], '"') + 1
		}
	}
	s.token, s.rest = s.rest[:n], s.rest[n:]
	return taken
}

func (s *scanner) skipSpace() {
	for {
		s.rest = strings.TrimLeft(s.rest, " \t\r")
		if !strings.HasPrefix(s.rest, "\n") && !strings.HasPrefix(s.rest, "//") {
			return
		}
		_, s.rest, _ = strings.Cut(s.rest, "\n")
		s.tokenLine++
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func inWord(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || isDigit(c) || c == '.' || c == '%' || c == '_' || c == '$'
}

// accept takes the next token if it is the given one.
func (s *scanner) accept(token string) bool {
	if s.token != token {
		return false
	}
	s.next()
	return true
}

func (s *scanner) expect(token string) {
	if !s.accept(token) {
		s.fail("found %q where %q belongs", s.token, token)
	}
}

// list calls item for each element of a list that commas separate.
func (s *scanner) list(item func()) {
	for item(); s.accept(","); {
		item()
	}
}

// parenthesized reads a list in parentheses, which may be empty or absent.
func (s *scanner) parenthesized(item func()) {
	if s.accept("(") && !s.accept(")") {
		s.list(item)
		s.expect(")")
	}
}

func (s *scanner) name() string {
	name := s.next()
	if name == "" || !inWord(name[0]) || isDigit(name[0]) || strings.Contains(name, ".") {
		s.fail("found %q where a name belongs", name)
	}
	return name
}

// count reads a size or an extent. It is positive even after an error.
func (s *scanner) count() int {
	n := s.immediate(u32)
	if n < 1 || n > maxVariableSize {
		s.fail("the count %d is out of range", int64(n))
		return 1
	}
	return int(n)
}

// scalar reads the name of a type.
func (s *scanner) scalar() scalar {
	name := s.next()
	t, ok := scalars[name]
	if !ok {
		s.fail("unknown type %q", name)
	}
	return t
}

func (s *scanner) atImmediate() bool { return s.token == "-" || s.token != "" && isDigit(s.token[0]) }

var floatPrefixes = map[string]scalar{"0f": f32, "0F": f32, "0d": f64, "0D": f64}

// immediate reads a constant of type t. An integer must fit in t, as either
// a signed or an unsigned number.
func (s *scanner) immediate(t scalar) uint64 {
	negative := s.accept("-")
	text := s.next()
	if f, ok := floatPrefixes[text[:min(2, len(text))]]; ok {
		v, err := strconv.ParseUint(text[2:], 16, 64)
		if err != nil || negative || len(text) != 2+2*f.size() {
			s.fail("malformed immediate %q", text)
		} else if !t.accepts(f, false) {
			s.fail("the immediate %s is not of type %v", text, t)
		}
		return v
	}
	v, err := strconv.ParseUint(strings.TrimSuffix(text, "U"), 0, 64)
	if negative {
		v = -v
	}
	switch {
	case err != nil:
		s.fail("malformed immediate %q", text)
	case t == pred:
		return truth(v != 0)
	case t.kind == 'f' || v != scalar{'u', t.bits}.extend(v) && v != scalar{'s', t.bits}.extend(v):
		s.fail("the immediate %d is not of type %v", int64(v), t)
	}
	return v
}
