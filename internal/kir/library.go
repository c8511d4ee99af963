package kir

import (
	_ "embed" // for the library
	"strings"
	"sync"
)

//go:generate go run github.com/sluice/sluice/internal/gen/mathgen math.kir

// mathText holds the functions of package kmath, with a blank line before each.
//
//go:embed math.kir
var mathText string

var library sync.Map // of *Func, by name

// Library returns a function of package kmath by a name such as "Exp.f32", or nil.
// It reads only the functions that are asked for.
func Library(name string) *Func {
	if f, ok := library.Load(name); ok {
		return f.(*Func)
	}
	for text := range strings.SplitSeq(mathText, "\n\n") {
		p := parser{text: text}
		if keyword := p.next(); strings.HasPrefix(p.line, name+" ") {
			f := p.function(keyword)
			if p.err != nil {
				panic(p.err)
			}
			shared, _ := library.LoadOrStore(name, f)
			return shared.(*Func)
		}
	}
	return nil
}
