// Package chart draws the benchmarks' charts as SVG.
package chart

import (
	"bytes"
	"fmt"
	"html"
)

// The colours stay apart for readers with the common kinds of colour blindness.
const (
	ink    = "#1f2328"
	muted  = "#59636e"
	rule   = "#d8dee4"
	blue   = "#0072b2"
	orange = "#e69f00"
	red    = "#d55e00"
	grey   = "#9aa4af"
)

const margin = 24

// A style is the attributes of a piece of text.
type style string

const (
	plain   style = ""
	title   style = ` font-size="18" font-weight="600"`
	bold    style = ` font-weight="600"`
	note    style = ` font-size="12" fill="` + muted + `"`
	right   style = ` text-anchor="end"`
	centred style = ` text-anchor="middle"`
)

// A canvas collects shapes. Its size is given last, when it is known.
type canvas struct{ body bytes.Buffer }

// text draws s with its middle at height y.
func (c *canvas) text(x, y float64, st style, s string) {
	fmt.Fprintf(&c.body, "<text x=\"%.1f\" y=\"%.1f\"%s>%s</text>\n", x, y+4.5, st, html.EscapeString(s))
}

// bar fills from x0 to x1, around height y.
func (c *canvas) bar(x0, x1, y, thickness float64, colour string) {
	fmt.Fprintf(&c.body, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\"/>\n",
		min(x0, x1), y-thickness/2, max(x1-x0, x0-x1, 1), thickness, colour)
}

func (c *canvas) line(x0, y0, x1, y1, thickness float64, colour string) {
	fmt.Fprintf(&c.body, "<path d=\"M%.1f %.1fL%.1f %.1f\" stroke-width=\"%.1f\" stroke=\"%s\"/>\n",
		x0, y0, x1, y1, thickness, colour)
}

// heading draws the title and the note under it, and returns the height below.
func (c *canvas) heading(text, subtitle string) float64 {
	c.text(margin, 28, title, text)
	c.text(margin, 52, note, subtitle)
	return 80
}

// key draws one entry of a legend, and returns where the next starts.
func (c *canvas) key(x, y float64, colour, label string) float64 {
	c.bar(x, x+12, y, 12, colour)
	c.text(x+18, y, plain, label)
	return x + 44 + 7*float64(len(label))
}

// svg returns the document. Its white ground keeps it legible on a dark page.
func (c *canvas) svg(width, height float64, name string) []byte {
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]g" height="%[2]g" viewBox="0 0 %[1]g %[2]g" role="img" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="%[3]s">
<title>%[4]s</title>
<rect width="100%%" height="100%%" fill="#fff"/>
%[5]s</svg>
`, width, height, ink, html.EscapeString(name), c.body.Bytes())
}
