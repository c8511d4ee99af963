package stale

import (
	"fmt"
	"go/scanner"
	"go/token"
	"hash/fnv"
	"os"
	"path/filepath"
	"strings"
)

// A Declaration is one at the top level of a file, or one import.
type Declaration struct {
	Line   int // of its first token
	Digest string
	Func   string // the name of a function or a method
}

// Declarations returns those of a Go file, in order. A digest is of the tokens and of
// any directive of Sluice's, so comments and layout do not change it.
func Declarations(text []byte) (list []Declaration) {
	file := token.NewFileSet().AddFile("", -1, len(text))
	var s scanner.Scanner
	s.Init(file, text, nil, scanner.ScanComments)
	hash, depth, imports := fnv.New64a(), 0, false
	empty := hash.Sum64()
	var d Declaration
	naming := false      // the next name outside brackets is a function's
	var held token.Token // a separator, which counts unless a closing bracket follows
	for {
		pos, tok, literal := s.Scan()
		switch tok {
		case token.EOF:
			return list
		case token.LPAREN, token.LBRACK, token.LBRACE:
			depth++
		case token.RPAREN, token.RBRACK, token.RBRACE:
			depth, held = depth-1, 0
		}
		if naming && tok == token.IDENT && depth == 0 {
			d.Func, naming = literal, false
		}
		switch {
		case tok == token.SEMICOLON && (depth == 0 || imports):
			if hash.Sum64() != empty {
				d.Digest = fmt.Sprintf("%016x", hash.Sum64())
				list = append(list, d)
			}
			imports, d = imports && depth > 0, Declaration{}
			hash.Reset()
		case tok == token.SEMICOLON || tok == token.COMMA:
			held = tok
		case tok == token.IMPORT, imports && (tok == token.LPAREN || tok == token.RPAREN):
			imports = true
		case tok != token.COMMENT || strings.HasPrefix(literal, "//sluice:"):
			if d.Line == 0 && tok != token.COMMENT {
				d.Line, naming = file.PositionFor(pos, false).Line, tok == token.FUNC
			}
			if held != 0 {
				literal, held = held.String()+literal, 0
			}
			hash.Write([]byte(tok.String() + literal + "\x00"))
		}
	}
}

// Funcs counts the functions and methods in a folder by their names, whatever their build
// constraints. It leaves out tests and generated kernels.
func Funcs(dir string) map[string]int {
	counts := make(map[string]int)
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if name := e.Name(); strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") && !strings.HasSuffix(name, ".sluice.go") {
			text, _ := os.ReadFile(filepath.Join(dir, name))
			for _, d := range Declarations(text) {
				counts[d.Func]++
			}
		}
	}
	return counts
}
