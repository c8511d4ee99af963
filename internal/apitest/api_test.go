// Package apitest holds the public packages to the listing of their API, in which
// each line is a promise. A change that would break a program removes or alters a line.
package apitest

import (
	"flag"
	"fmt"
	"go/types"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

var update = flag.Bool("update", false, "add what is new to the listing")

const listing = "../../api.txt"

func TestThePublicAPIKeepsItsListing(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil && os.Getenv("CI") == "" {
		t.Skip("needs the go command")
	}
	text, err := os.ReadFile(listing)
	if err != nil {
		t.Fatal(err)
	}
	promised, current := slices.Collect(strings.Lines(string(text))), currentAPI(t)
	for _, line := range promised {
		if !slices.Contains(current, line) {
			t.Errorf("removed or changed, which breaks programs: %s", line)
		}
	}
	if *update && !t.Failed() {
		if err := os.WriteFile(listing, []byte(strings.Join(current, "")), 0o666); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, line := range current {
		if !slices.Contains(promised, line) {
			t.Errorf("not listed; to promise it for good, run this test with -update: %s", line)
		}
	}
}

// public returns every package but the commands, examples and internals.
func public(t *testing.T) (paths []string) {
	t.Helper()
	pkgs, err := packages.Load(&packages.Config{Mode: packages.NeedName, Dir: "../.."}, "./...")
	if err != nil {
		t.Fatalf("listing the packages: %v", err)
	}
	for _, p := range pkgs {
		if p.Name != "main" && !strings.Contains(p.PkgPath, "/internal/") && !strings.Contains(p.PkgPath, "/examples/") {
			paths = append(paths, p.PkgPath)
		}
	}
	return paths
}

func currentAPI(t *testing.T) (lines []string) {
	t.Helper()
	pkgs, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes, Dir: "../.."}, public(t)...)
	if err != nil || packages.PrintErrors(pkgs) > 0 {
		t.Fatalf("loading the packages: %v", err)
	}
	for _, p := range pkgs {
		for _, name := range p.Types.Scope().Names() {
			if object := p.Types.Scope().Lookup(name); object.Exported() {
				for _, line := range describe(object) {
					lines = append(lines, fmt.Sprintf("%s: %s\n", p.Name, line))
				}
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func show(t types.Type) string { return types.TypeString(t, (*types.Package).Name) }

func describe(object types.Object) []string {
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("const %s %s = %v", object.Name(), show(object.Type()), object.Val())}
	case *types.Func:
		return []string{"func " + object.Name() + signature(object.Signature())}
	case *types.TypeName:
		if named, ok := object.Type().(*types.Named); ok {
			return describeType(named)
		}
		return []string{fmt.Sprintf("type %s = %s", object.Name(), show(types.Unalias(object.Type())))}
	}
	return []string{fmt.Sprintf("var %s %s", object.Name(), show(object.Type()))}
}

// describeType gives a line to each field and method, since those can be added to,
// but one to a whole interface, since that cannot unless it is sealed.
func describeType(named *types.Named) (lines []string) {
	name := named.Obj().Name()
	head := "type " + name + typeParams(named.TypeParams())
	methods := named.Methods()
	if fields, ok := named.Underlying().(*types.Struct); ok {
		lines = append(lines, head+" struct")
		for field := range fields.Fields() {
			if field.Exported() {
				lines = append(lines, fmt.Sprintf("field %s.%s %s", name, field.Name(), show(field.Type())))
			}
		}
		if types.Comparable(named) {
			lines = append(lines, head+" is comparable")
		}
	} else if i, ok := named.Underlying().(*types.Interface); ok && sealed(i) {
		lines, methods = append(lines, head+" sealed interface"), i.Methods()
	} else {
		lines = append(lines, head+" "+show(named.Underlying()))
	}
	for method := range methods {
		if sig := method.Signature(); method.Exported() {
			lines = append(lines, fmt.Sprintf("method (%s) %s%s", show(sig.Recv().Type()), method.Name(), signature(sig)))
		}
	}
	return lines
}

func sealed(i *types.Interface) bool {
	return slices.ContainsFunc(slices.Collect(i.Methods()), func(m *types.Func) bool { return !m.Exported() })
}

// signature leaves out the names of parameters, which are free to change.
func signature(sig *types.Signature) string {
	unnamed := func(tuple *types.Tuple) *types.Tuple {
		var vars []*types.Var
		for v := range tuple.Variables() {
			vars = append(vars, types.NewParam(0, nil, "", v.Type()))
		}
		return types.NewTuple(vars...)
	}
	plain := types.NewSignatureType(nil, nil, nil, unnamed(sig.Params()), unnamed(sig.Results()), sig.Variadic())
	return typeParams(sig.TypeParams()) + strings.TrimPrefix(show(plain), "func")
}

func typeParams(list *types.TypeParamList) string {
	if list.Len() == 0 {
		return ""
	}
	var params []string
	for p := range list.TypeParams() {
		params = append(params, p.Obj().Name()+" "+show(p.Constraint()))
	}
	return "[" + strings.Join(params, ", ") + "]"
}
