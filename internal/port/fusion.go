package port

// A Fusible is a recorded launch of a generated kernel, which may become one with others.
type Fusible interface {
	// Fusion returns one that has only this command, or nil if no other could join it.
	Fusion() Fusion
}

// A Fusion is consecutive commands that one kernel can do. It grows backwards from the last.
// Only the first can fail a check, and then every other would be skipped.
type Fusion interface {
	// Prepend adds the command that comes before the others, and reports whether it could and
	// that is a gain. The commands are chained if the next one has to wait for it in any case.
	Prepend(c *Command, chained bool) bool
	// Definer returns the command that writes all of a buffer before any of them reads it, or nil.
	Definer(*Buffer) *Command
	// Command returns the kernel as a sealed command that has no Draft and is not pooled. It
	// may leave out the buffers that have a definer, if their stores are private.
	Command(private func(Store) bool) (*Command, error)
}
