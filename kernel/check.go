package kernel

import (
	"reflect"
	"regexp"
	"strings"

	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
)

// check compares the fields of the arguments with a compiled kernel's parameters.
func (d *definition) check(k port.Kernel, build func(source string) error) error {
	info := k.Info()
	if d.generated || info.NumParams < 0 {
		return nil
	}
	if info.NumParams != len(d.fields) {
		return port.Invalidf("the arguments have %d fields, but the OpenCL C has %d parameters", len(d.fields), info.NumParams)
	}
	for i, p := range info.Params {
		if f := &d.fields[i]; !f.suits(p) {
			return port.Invalidf("argument %s needs a parameter like %q, but parameter %s is %q",
				f.name, f.declaration(), p.Name, declaration(p))
		}
	}
	return d.checkSizes(info.Params, build)
}

// parameter returns the parameter that f calls for. Its Type is empty if
// OpenCL C has no name of its own for it.
func (f *field) parameter() driver.Param {
	switch p := (driver.Param{Type: scalars[f.elem.Kind()], Space: driver.Global}); f.role {
	case value:
		return driver.Param{Type: p.Type}
	case readsImage, writesImage:
		return driver.Param{Type: "image2d_t", Space: driver.Global, ReadOnly: f.role == readsImage}
	case local:
		return driver.Param{Type: p.Type + "*", Space: driver.Local}
	default:
		return driver.Param{Type: p.Type + "*", Space: driver.Global, ReadOnly: f.role == reads}
	}
}

var scalars = map[reflect.Kind]string{
	reflect.Bool: "uchar", reflect.Int8: "char", reflect.Uint8: "uchar", reflect.Int16: "short", reflect.Uint16: "ushort",
	reflect.Int32: "int", reflect.Uint32: "uint", reflect.Int64: "long", reflect.Uint64: "ulong",
	reflect.Int: "long", reflect.Uint: "ulong", reflect.Uintptr: "ulong",
	reflect.Float32: "float", reflect.Float64: "double", reflect.Complex64: "float", reflect.Complex128: "double",
}

// builtin matches the scalar and vector types of OpenCL C.
var builtin = regexp.MustCompile(`^(u?(?:char|short|int|long)|half|float|double)(\d*)\*?$`)

// opaque matches the types of OpenCL C that stand for a driver's objects.
var opaque = regexp.MustCompile(`^(sampler|image[123]d\w*|queue|event)_t$`)

// suits reports whether f can be passed as p. The fields of structs and the meaning of
// typedefs are taken on trust, since the driver gives only their names.
func (f *field) suits(p driver.Param) bool {
	want := f.parameter()
	if p.Space == driver.Constant {
		p.Space = driver.Global
	}
	isImage := want.Type == "image2d_t"
	if isImage || opaque.MatchString(p.Type) {
		return p.Type == want.Type && p.ReadOnly == want.ReadOnly
	}
	if p.Space != want.Space || want.ReadOnly && !p.ReadOnly {
		return false
	}
	got := builtin.FindStringSubmatch(strings.Replace(p.Type, "unsigned", "u", 1))
	if got == nil {
		return true
	}
	elem := f.elem
	for elem.Kind() == reflect.Array {
		elem = elem.Elem()
	}
	if elem.Kind() == reflect.Struct {
		return got[2] != "" || f.role != value // a struct may stand for a vector, or be read by its parts
	}
	return got[1] == scalars[elem.Kind()] || got[1] == "half" && elem.Kind() == reflect.Uint16
}

func (f *field) declaration() string {
	p := f.parameter()
	if strings.TrimSuffix(p.Type, "*") == "" {
		p.Type = f.elem.String() + p.Type
	}
	return declaration(p)
}

func declaration(p driver.Param) string {
	if p.Type == "image2d_t" {
		if p.ReadOnly {
			return "read_only image2d_t"
		}
		return "write_only image2d_t"
	}
	space := [...]string{driver.Global: "global ", driver.Constant: "constant ", driver.Local: "local "}[p.Space]
	if p.ReadOnly && p.Space == driver.Global {
		space += "const "
	}
	return space + p.Type
}

var (
	comments = regexp.MustCompile(`(?s)//[^\n]*|/\*.*?\*/|"(?:[^"\\]|\\.)*"`)
	double   = regexp.MustCompile(`\bdouble\d*\b`)
	optional = regexp.MustCompile(`#\s*if.*cl_khr_fp64`)
)

// needs is what a kernel asks of a device, beyond OpenCL 1.2.
type needs struct{ float64, atomics64, fma64 bool }

// needsOf takes a program to need double precision if it uses that without testing for it.
func needsOf(source string) needs {
	source = comments.ReplaceAllString(source, "")
	return needs{float64: double.MatchString(source) && !optional.MatchString(source)}
}

func (n needs) check(info *driver.Info) error {
	switch {
	case n.float64 && !info.Float64:
		return port.Unsupportedf("the kernel uses float64, which %s lacks", info.Name)
	case n.fma64 && info.UnfusedFMA64:
		return port.Unsupportedf("the kernel uses math functions of float64, which %s would get wrong since its fma rounds twice", info.Name)
	case n.atomics64 && !info.Atomics64:
		return port.Unsupportedf("the kernel uses 64-bit atomics, which %s lacks", info.Name)
	}
	return nil
}
