package operator

// Cells is an array of partial results. Where an operator has no identity, a
// cell starts empty, and a flag says when it has been given a value.
type Cells struct {
	op     *Operator
	Values []byte
	Full   []byte // nil if the operator has an identity
	// Residues is nil unless the cells are being filled by compensated addition.
	Residues []byte
}

// CellSize returns the bytes that a cell takes.
func (o *Operator) CellSize() int {
	if o.Identity == nil {
		return o.Size + 1
	}
	return o.Size
}

// Cells returns the n cells at the start of memory: the values, then the flags.
func (o *Operator) Cells(memory []byte, n int) Cells {
	c := Cells{op: o, Values: memory[:n*o.Size]}
	if o.Identity == nil {
		c.Full = memory[n*o.Size:][:n]
	}
	return c
}

// Slice returns n cells from first on.
func (c Cells) Slice(first, n int) Cells {
	c.Values = c.Values[first*c.op.Size:][:n*c.op.Size]
	if c.Full != nil {
		c.Full = c.Full[first:][:n]
	}
	return c
}

func (c Cells) value(k int) []byte { return c.Values[k*c.op.Size:][:c.op.Size] }

// Clear makes each cell empty, or the identity.
func (c Cells) Clear() {
	clear(c.Full)
	clear(c.Residues)
	for n := copy(c.Values, c.op.Identity); 0 < n && n < len(c.Values); n *= 2 {
		copy(c.Values[n:], c.Values[:n])
	}
}

// Set gives cell k a value.
func (c Cells) Set(k int, value []byte) {
	copy(c.value(k), value)
	if c.Full != nil {
		c.Full[k] = 1
	}
}

// Scatter combines each of a batch of values into the cell that at names. It may
// spoil both.
func (c Cells) Scatter(at []int, values []byte) {
	if c.Residues != nil {
		c.op.Kahan(c.Values, c.Residues, at, values)
		return
	}
	if c.Full != nil {
		size, kept := c.op.Size, 0
		for j, k := range at {
			if value := values[j*size:][:size]; c.Full[k] == 0 {
				c.Set(k, value)
			} else {
				at[kept] = k
				copy(values[kept*size:], value)
				kept++
			}
		}
		at = at[:kept]
	}
	c.op.Scatter(c.Values, at, values)
}

// Merge combines each cell of from into the same cell of c. If c has no flags,
// all its cells count as full.
func (c Cells) Merge(from Cells) {
	if from.Full == nil && c.op.merge != nil {
		c.op.merge(c.Values, from.Values)
	} else if from.Full == nil {
		for at := 0; at < len(from.Values); at += Batch * c.op.Size {
			n := min(Batch, (len(from.Values)-at)/c.op.Size)
			c.op.Scatter(c.Values[at:], indices[:n], from.Values[at:])
		}
	}
	for k, full := range from.Full {
		switch {
		case full == 0:
		case c.Full != nil && c.Full[k] == 0:
			c.Set(k, from.value(k))
		default:
			c.op.Combine(c.value(k), from.value(k))
		}
	}
}

// Values returns cells that are all full, over plain values.
func (o *Operator) Values(values []byte) Cells { return Cells{op: o, Values: values} }
