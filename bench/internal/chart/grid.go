package chart

// A Grid is a table of small bar charts. Each cell has a bar for each series, and
// a linear scale of its own that starts at zero.
type Grid struct {
	Title, Subtitle string
	Series, Columns []string
	Rows            []GridRow
}

// A GridRow has a cell for each column, and each cell a bar for each series.
type GridRow struct {
	Name  string
	Cells [][]Bar
}

// A Bar is a length, and the words that give it.
type Bar struct {
	Value float64
	Label string
}

// SVG draws the grid.
func (g Grid) SVG() []byte {
	const (
		left, cellWidth, barRoom = 120, 172, 92
		pitch, padding           = 18, 10
	)
	colours := []string{blue, orange, grey}
	width := float64(left + cellWidth*len(g.Columns) + margin)
	var c canvas
	y, x := c.heading(g.Title, g.Subtitle), float64(margin)
	for i, name := range g.Series {
		x = c.key(x, y, colours[i%len(colours)], name)
	}
	y += 34
	for i, name := range g.Columns {
		c.text(float64(left+i*cellWidth), y, bold, name)
	}
	y += 14
	height := float64(len(g.Series)*pitch + 2*padding)
	for _, row := range g.Rows {
		c.line(margin, y, width-margin, y, 1, rule)
		c.text(margin, y+height/2, bold, row.Name)
		for i, cell := range row.Cells {
			x, longest := float64(left+i*cellWidth), 0.0
			for _, bar := range cell {
				longest = max(longest, bar.Value)
			}
			for k, bar := range cell {
				end, middle := x, y+padding+(float64(k)+0.5)*pitch
				if bar.Value > 0 {
					end += barRoom * bar.Value / longest
					c.bar(x, end, middle, pitch-4, colours[k%len(colours)])
				}
				c.text(end+5, middle, note, bar.Label)
			}
		}
		y += height
	}
	return c.svg(width, y+margin/2, g.Title)
}
