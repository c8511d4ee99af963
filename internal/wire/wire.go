// Package wire is the format in which kernels print, with its encoders in Go and
// in OpenCL C and its one decoder. Numbers travel in binary and become text on
// the host, so that every device prints them as Go does.
//
// A stream's memory is a head of four little-endian uint32 (the bytes reserved,
// the statements dropped, the capacity, and zero) and then the statements. Each
// is reserved whole, with one atomic addition, and is a run of tagged operands.
package wire

import (
	_ "embed" // for OpenCL
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"sync/atomic"

	"github.com/sluice/sluice/internal/raw"
)

// OpenCL is the source that gives OpenCL C kernels their print functions.
//
//go:embed wire.cl
var OpenCL string

// HeadSize is the bytes before the first statement.
const HeadSize = 16

// MaxCapacity leaves the counter of reserved bytes room to overshoot.
const MaxCapacity = 1 << 30

// The words of the head.
const (
	Reserved = iota
	Dropped
	Capacity
)

// Tag is the first byte of an operand.
type Tag byte

// The tags. A number is followed by 8 bytes, and text by a uint32 and its bytes.
const (
	End Tag = iota // where a statement that did not fit would have begun
	Text
	Int
	Uint
	Float32
	Float64
	Bool
	Newline

	Spaced Tag = 0x80 // added to a tag, puts a space first
)

// Head returns the head of an empty stream.
func Head(size int) (head [HeadSize]byte) {
	binary.LittleEndian.PutUint32(head[4*Capacity:], uint32(size))
	return head
}

// AppendNumber appends an operand that is not text.
func AppendNumber(b []byte, tag Tag, bits uint64) []byte {
	return binary.LittleEndian.AppendUint64(append(b, byte(tag)), bits)
}

// AppendText appends text. The tag is Text, spaced or not.
func AppendText(b []byte, tag Tag, text string) []byte {
	return append(binary.LittleEndian.AppendUint32(append(b, byte(tag)), uint32(len(text))), text...)
}

// Put adds a statement to a stream's memory, or counts it as dropped. It is safe
// for concurrent use.
func Put(memory, statement []byte) {
	head, body := raw.Slice[atomic.Uint32](memory[:HeadSize]), memory[HeadSize:]
	if int(head[Reserved].Load())+len(statement) <= len(body) {
		end := int(head[Reserved].Add(uint32(len(statement))))
		at := end - len(statement)
		if end <= len(body) {
			copy(body[at:], statement)
			return
		}
		if at < len(body) {
			body[at] = byte(End)
		}
	}
	head[Dropped].Add(1)
}

func word(head []byte, i int) int { return int(binary.LittleEndian.Uint32(head[4*i:])) }

// Used returns how much of a stream's memory has been written, given its head.
func Used(head []byte) int { return HeadSize + min(word(head, Reserved), word(head, Capacity)) }

// Decode appends the text of a stream's used memory, and returns the number of
// statements that were dropped. It stops at anything malformed.
func Decode(text, memory []byte) (_ []byte, lost int) {
	for b := memory[HeadSize:]; len(b) > 0; {
		tag, size := Tag(b[0])&^Spaced, 1
		switch {
		case tag == Text && len(b) >= 5:
			size = 5 + word(b[1:], 0)
		case tag != Newline:
			size = 9
		}
		if tag == End || tag > Newline || size > len(b) {
			break
		}
		if Tag(b[0])&Spaced != 0 {
			text = append(text, ' ')
		}
		text, b = appendOperand(text, tag, b[1:size]), b[size:]
	}
	return text, word(memory, Dropped)
}

func appendOperand(text []byte, tag Tag, b []byte) []byte {
	switch tag {
	case Newline:
		return append(text, '\n')
	case Text:
		return append(text, b[4:]...)
	}
	switch bits := binary.LittleEndian.Uint64(b); tag {
	case Int:
		return strconv.AppendInt(text, int64(bits), 10)
	case Uint:
		return strconv.AppendUint(text, bits, 10)
	case Float32:
		return fmt.Append(text, math.Float32frombits(uint32(bits)))
	case Float64:
		return fmt.Append(text, math.Float64frombits(bits))
	default:
		return strconv.AppendBool(text, bits != 0)
	}
}
