package stream

import (
	"fmt"
	"math"
	"reflect"

	"github.com/sluice/sluice/internal/port"
	"github.com/sluice/sluice/internal/wire"
)

// A Printer lets one command print to a stream. Capture it in a closure, or pass it
// to a kernel. All of a kernel's items may use it at once; outside the kernel it
// does nothing.
//
// Operands are strings, bools and numbers, which look as they do with fmt's %v
// but without their types' methods. In Go code that only the host runs, anything
// else is passed to [fmt.Sprint].
type Printer port.Handle[port.Prints, byte]

// Print prints one statement: its operands, with nothing between them.
func (p Printer) Print(operands ...any) { p.print(operands, 0) }

// Println prints one statement: its operands, with spaces between, and a newline.
func (p Printer) Println(operands ...any) { p.print(operands, wire.Spaced) }

func (p Printer) print(operands []any, spaced wire.Tag) {
	scratch := port.Handle[port.Prints, byte](p).Ref().Scratch()
	if scratch == nil || scratch.Data == nil {
		return
	}
	statement := make([]byte, 0, 256)
	var flag wire.Tag
	for _, operand := range operands {
		statement, flag = appendOperand(statement, flag, operand), spaced
	}
	if spaced != 0 {
		statement = append(statement, byte(wire.Newline))
	}
	wire.Put(scratch.Data, statement)
}

func appendOperand(b []byte, flag wire.Tag, operand any) []byte {
	switch v := reflect.ValueOf(operand); {
	case v.CanInt():
		return wire.AppendNumber(b, flag|wire.Int, uint64(v.Int()))
	case v.CanUint():
		return wire.AppendNumber(b, flag|wire.Uint, v.Uint())
	case v.Kind() == reflect.Float32:
		return wire.AppendNumber(b, flag|wire.Float32, uint64(math.Float32bits(float32(v.Float()))))
	case v.Kind() == reflect.Float64:
		return wire.AppendNumber(b, flag|wire.Float64, math.Float64bits(v.Float()))
	case v.Kind() == reflect.Bool && v.Bool():
		return wire.AppendNumber(b, flag|wire.Bool, 1)
	case v.Kind() == reflect.Bool:
		return wire.AppendNumber(b, flag|wire.Bool, 0)
	case v.Kind() == reflect.String:
		return wire.AppendText(b, flag|wire.Text, v.String())
	}
	return wire.AppendText(b, flag|wire.Text, fmt.Sprint(operand))
}
