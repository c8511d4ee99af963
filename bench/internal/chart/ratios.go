package chart

import (
	"fmt"
	"math"
)

// Ratios is a chart of speed-ups, as bars from 1 on a logarithmic scale.
type Ratios struct {
	Title, Subtitle string
	Rows            []Ratio
}

// A Ratio is one bar. Neighbours with the same Group go under one heading.
type Ratio struct {
	Group, Name, Detail string
	Speedup             float64 // positive
	Target              float64 // the least speed-up wanted, or 0
	Missed              bool
}

// SVG draws the chart.
func (r Ratios) SVG() []byte {
	const (
		width, left, end = 940, 190, 610
		pitch            = 22
	)
	lo, hi := r.octaves()
	at := func(ratio float64) float64 { return left + (end-left)*(math.Log2(ratio)-lo)/(hi-lo) }

	var c canvas
	y := c.heading(r.Title, r.Subtitle)
	x := c.key(c.key(c.key(margin, y, blue, "target met"), y, red, "target missed"), y, grey, "not judged")
	c.line(x, y-9, x, y+9, 2, ink)
	c.text(x+10, y, plain, "target")
	y += 30
	for octave := lo; octave <= hi; octave += math.Ceil((hi - lo) / 10) {
		c.text(at(math.Exp2(octave)), y, note+centred, fmt.Sprintf("%.3g×", math.Exp2(octave)))
	}
	y -= 8
	for i, row := range r.Rows {
		if i == 0 || row.Group != r.Rows[i-1].Group {
			y += pitch + 6
			c.text(margin, y, bold, row.Group)
		}
		y += pitch
		for octave := lo; octave <= hi; octave++ {
			c.line(at(math.Exp2(octave)), y-pitch/2, at(math.Exp2(octave)), y+pitch/2, 1, rule)
		}
		c.line(at(1), y-pitch/2, at(1), y+pitch/2, 1, muted)
		c.text(margin+12, y, plain, row.Name)
		c.bar(at(1), at(row.Speedup), y, 13, row.colour())
		if row.Target > 0 {
			c.line(at(row.Target), y-9, at(row.Target), y+9, 2, ink)
		}
		c.text(end+58, y, bold+right, fmt.Sprintf("%.2f×", row.Speedup))
		c.text(end+72, y, note, row.Detail)
	}
	return c.svg(width, y+margin, r.Title)
}

// octaves returns the powers of two at the ends of the scale.
func (r Ratios) octaves() (lo, hi float64) {
	lo, hi = -1, 1
	for _, row := range r.Rows {
		for _, ratio := range []float64{row.Speedup, row.Target} {
			if ratio > 0 {
				lo, hi = min(lo, math.Floor(math.Log2(ratio))), max(hi, math.Ceil(math.Log2(ratio)))
			}
		}
	}
	return lo, hi
}

func (r Ratio) colour() string {
	switch {
	case r.Missed:
		return red
	case r.Target > 0:
		return blue
	}
	return grey
}
