package compiled

type natives struct{}

// Run does the units of a grid from lo up to hi. If it is not nil, done is called after each tile.
func (c Call) Run(g Grid, lo, hi int, native bool, done func()) error {
	for lo < hi {
		tile, units := c.Kernel.tile(g, lo, hi)
		c.Tile, lo = tile, lo+units
		if err := c.Kernel.portable(c); err != nil {
			return err
		}
		if done != nil {
			done()
		}
	}
	return nil
}
