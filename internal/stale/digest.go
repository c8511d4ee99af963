package stale

import (
	"fmt"
	"go/scanner"
	"go/token"
	"hash/fnv"
	"strings"
)

// A Declaration is one at the top level of a file, or one import.
type Declaration struct {
	End    int // the offset of the byte after it
	Digest string
}

// Declarations returns those of a Go file, in order. A digest is of the tokens and of
// any directive of Sluice's, so comments and layout do not change it.
func Declarations(text []byte) (list []Declaration) {
	file := token.NewFileSet().AddFile("", -1, len(text))
	var s scanner.Scanner
	s.Init(file, text, nil, scanner.ScanComments)
	hash, depth, imports := fnv.New64a(), 0, false
	empty := hash.Sum64()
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
		switch {
		case tok == token.SEMICOLON && (depth == 0 || imports):
			if hash.Sum64() != empty {
				list = append(list, Declaration{file.Offset(pos) + 1, fmt.Sprintf("%016x", hash.Sum64())})
			}
			imports = imports && depth > 0
			hash.Reset()
		case tok == token.SEMICOLON || tok == token.COMMA:
			held = tok
		case tok == token.IMPORT, imports && (tok == token.LPAREN || tok == token.RPAREN):
			imports = true
		case tok != token.COMMENT || strings.HasPrefix(literal, "//sluice:"):
			if held != 0 {
				literal, held = held.String()+literal, 0
			}
			hash.Write([]byte(tok.String() + literal + "\x00"))
		}
	}
}
