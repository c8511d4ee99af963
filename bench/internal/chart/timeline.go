package chart

import "fmt"

// A Track is one row of a timeline.
type Track struct {
	Name   string
	Slices []Slice
}

// A Slice is something that ran, in microseconds.
type Slice struct {
	Name       string
	Start, End float64
	Transfer   bool
}

// Timeline draws what ran on some tracks between two times.
func Timeline(heading, subtitle string, tracks []Track, from, to float64) []byte {
	const width, left, rowHeight, ticks = 960, 130, 28, 5
	var c canvas
	x := func(t float64) float64 { return left + (min(max(t, from), to)-from)/(to-from)*(width-left-2*margin) }
	top := c.heading(heading, subtitle)
	c.key(c.key(margin, top, blue, "command"), top, orange, "transfer")
	top += rowHeight
	bottom := top + rowHeight*float64(len(tracks))
	for i := range ticks + 1 {
		t := (to - from) * float64(i) / ticks
		c.line(x(from+t), top-10, x(from+t), bottom-10, 1, rule)
		c.text(x(from+t), bottom+2, note+centred, fmt.Sprintf("%.3g ms", t/1000))
	}
	for i, track := range tracks {
		y := top + rowHeight*float64(i) + 4
		c.text(left-10, y, right, track.Name)
		for _, s := range track.Slices {
			if s.End <= from || s.Start >= to {
				continue
			}
			colour, x0, x1 := blue, x(s.Start), x(s.End)
			if s.Transfer {
				colour = orange
			}
			c.bar(x0, max(x0, x1-1), y, 20, colour)
			if x1-x0 > 6.5*float64(len(s.Name)) {
				c.text((x0+x1)/2, y, centred+` font-size="11" fill="#fff"`, s.Name)
			}
		}
	}
	return c.svg(width, bottom+margin, heading)
}
