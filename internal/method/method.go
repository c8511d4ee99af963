// Package method holds the methods that "sluice gen" has translated for the ready-made commands,
// such as the Combine of an operator. Those commands inline them in kernels that they build at
// run time, and so run the user's Go as machine code and on devices.
//
// A method's text is that of a kernel which returns results. Each scalar of its receiver and its
// parameters is one argument, and its texts are the layouts of their types and of its result's.
package method

import (
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/compiled"
	"github.com/sluice/sluice/internal/kir"
	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/stale"
)

type key struct {
	receiver reflect.Type
	name     string
}

type translation struct {
	text    string
	verdict stale.Verdict
}

var (
	mu      sync.Mutex // guards these
	methods = map[key]translation{}
	files   []string
)

// Register keeps the text of a method until it is needed.
func Register(receiver reflect.Type, name, text string, verdict stale.Verdict) {
	mu.Lock()
	defer mu.Unlock()
	methods[key{receiver, name}] = translation{text, verdict}
}

// Lookup returns a method as a function of scalars, or nil if it has not been translated. The
// signature is the types of its parameters and of its result. Its positions refer to [Files].
func Lookup(receiver reflect.Type, name string, signature ...reflect.Type) (*kir.Func, error) {
	mu.Lock()
	m, ok := methods[key{receiver, name}]
	mu.Unlock()
	if !ok {
		return nil, nil
	}
	k, err := kir.Parse(m.text)
	if err == nil {
		err = m.verdict.Err()
	}
	if err != nil {
		return nil, port.Invalidf("%w", err)
	}
	isLayout := func(text string, t reflect.Type) bool { return text == stale.Layout(t) }
	if !slices.EqualFunc(k.Texts, slices.Concat([]reflect.Type{receiver}, signature), isLayout) {
		return nil, compiled.ErrMismatch
	}
	return function(k), nil
}

// function turns the arguments of a kernel into parameters.
func function(k *kir.Kernel) *kir.Func {
	r, params := k.Rewriter(), map[*kir.Memory]*kir.Instr{}
	for _, m := range k.Args {
		t := kir.Void
		for t.String() != m.Layout && t < kir.F64 {
			t++
		}
		params[m] = r.Param(t, kir.Whole(t))
	}
	for in := range kir.Walk(k.Body) {
		if in.Op.Checks() {
			in.Pos.File = File(k.Files[in.Pos.File])
		}
	}
	r.Visit = func(in *kir.Instr) *kir.Instr {
		if param := params[in.Mem]; param != nil {
			return param
		}
		return r.Copy(in)
	}
	return r.Run(&k.Func)
}

// File returns the position of a name in [Files].
func File(name string) uint16 {
	mu.Lock()
	defer mu.Unlock()
	if !slices.Contains(files, name) {
		files = append(files, name)
	}
	return uint16(slices.Index(files, name))
}

// Files returns the source files of all the methods that have been looked up.
func Files() []string {
	mu.Lock()
	defer mu.Unlock()
	return slices.Clip(files)
}

// Missing returns the error for a device that needs a method which has not been translated.
func Missing(receiver reflect.Type, name, device string) error {
	return port.Unsupportedf("%s cannot run on %s until it is translated: run sluice gen in the package that submits this command, "+
		"and mend whatever that says of the method",
		fmt.Sprint(receiver, ".", name), device)
}
