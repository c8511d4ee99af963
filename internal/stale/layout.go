package stale

import (
	"fmt"
	"hash/fnv"
	"reflect"
	"strings"
)

// Any program can see its own types. So a generated file also has a word for the layout of
// each argument, and one whose fields have since been moved or changed refuses to run.

// Layout returns the word for a type.
func Layout(t reflect.Type) string {
	switch {
	case t.Kind() == reflect.Array:
		return ArrayLayout(int64(t.Len()), Layout(t.Elem()))
	case t.Kind() != reflect.Struct:
		return t.Kind().String()
	case t.PkgPath() == "sync/atomic": // whose fields are the standard library's to change
		return strings.ToLower(t.Name())
	}
	var fields []string
	for f := range t.Fields() {
		fields = append(fields, f.Name, Layout(f.Type))
	}
	return StructLayout(fields)
}

// ArrayLayout returns the word for an array, given that for its elements.
func ArrayLayout(length int64, elem string) string { return fmt.Sprintf("[%d]%s", length, elem) }

// StructLayout returns the word for a struct, given the name and then the word for each field.
func StructLayout(fields []string) string {
	hash := fnv.New32a()
	hash.Write([]byte(strings.Join(fields, " ")))
	return fmt.Sprintf("struct%08x", hash.Sum32())
}
