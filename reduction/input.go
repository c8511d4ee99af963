package reduction

import (
	"fmt"
	"strconv"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/queue"
)

// An Input is what a ready-made command reads: a [*buffer.Buffer], which may be
// a view, or a [*buffer.Window], whose elements count row by row. It is not
// for other types to implement, and may gain methods.
type Input[T any] interface {
	buffer.Region[T]
	Read(*queue.Handler) buffer.Reader[T]
}

// read names a ready-made command and declares its input.
func read[T any](h *queue.Handler, name string, x Input[T]) pass.Input {
	pass.Begin(h, name)
	return pass.Read[T](h, x)
}

// describe returns the size of an input, for an error.
func describe(x pass.Input) string {
	if x.Size[1] == 1 && x.Size[2] == 1 {
		return strconv.Itoa(x.Size[0])
	}
	return fmt.Sprintf("%d by %d by %d", x.Size[0], x.Size[1], x.Size[2])
}
