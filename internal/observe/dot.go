package observe

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode"
)

// A drawing writes the task graph in Graphviz's DOT language.
type drawing struct {
	w       io.Writer
	title   string
	begun   bool
	anchors map[string]uint64 // a node of each recording, for its replays to point at
}

func (d *drawing) write(batch *entries) error {
	var b bytes.Buffer
	if !d.begun {
		d.begun, d.anchors = true, map[string]uint64{}
		fmt.Fprintf(&b, "digraph %s {\n\tcompound=true\n\tnodesep=0.8\n", quote(d.title))
		b.WriteString("\tnode [shape=box, style=rounded, fontname=sans]\n\tedge [fontname=sans, fontsize=10]\n")
	}
	for _, n := range batch.nodes {
		d.node(&b, n)
	}
	writeEdges(&b, batch.edges)
	if b.Len() == 0 {
		return nil
	}
	_, err := d.w.Write(b.Bytes())
	return err
}

func (d *drawing) node(b *bytes.Buffer, n Node) {
	label := quote(n.Name) + ", style=dashed"
	if n.Where != "" {
		label = quote(n.Name, n.Where)
	}
	if n.Recording != "" {
		d.anchors[n.Recording] = n.ID
		fmt.Fprintf(b, "\tsubgraph %s { label=%s; fontname=sans; n%d [label=%s] }\n",
			quote("cluster "+n.Recording), quote(n.Recording), n.ID, label)
		return
	}
	fmt.Fprintf(b, "\tn%d [label=%s]\n", n.ID, label)
	if anchor, ok := d.anchors[n.Replays]; ok {
		fmt.Fprintf(b, "\tn%d -> n%d [lhead=%s, label=runs, style=dotted, constraint=false]\n",
			n.ID, anchor, quote("cluster "+n.Replays))
	}
}

// writeEdges draws one edge for each pair of nodes, with its first few reasons.
func writeEdges(b *bytes.Buffer, edges []Edge) {
	const shown = 4
	type pair struct{ from, to uint64 }
	var order []pair
	reasons := map[pair][]string{}
	for _, e := range edges {
		if e.Reason == Transfer || e.Reason == Recorded {
			continue
		}
		p := pair{e.From, e.To}
		if reasons[p] == nil {
			order = append(order, p)
		}
		reasons[p] = append(reasons[p], e.String())
	}
	for _, p := range order {
		lines := reasons[p]
		if more := len(lines) - shown; more > 1 {
			lines = append(lines[:shown], fmt.Sprintf("and %d more", more))
		}
		fmt.Fprintf(b, "\tn%d -> n%d [label=%s]\n", p.from, p.to, quote(lines...))
	}
}

// escapes covers all that Graphviz reads into a label: quotes, backslash codes and
// HTML entities.
var escapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `&`, `&amp;`)

// longestLine is how many characters of a line are shown. Graphviz refuses a string of over 16 KiB,
// and a label has up to five lines, whose characters take up to five bytes.
const longestLine = 512

// quote returns a DOT string that shows the lines as they are, but for the middle of a very long one.
func quote(lines ...string) string {
	visible := func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}
	quoted := make([]string, len(lines))
	for i, line := range lines {
		if text := []rune(line); len(text) > longestLine {
			line = string(text[:longestLine/2]) + "…" + string(text[len(text)-longestLine/2:])
		}
		quoted[i] = escapes.Replace(strings.Map(visible, line))
	}
	return `"` + strings.Join(quoted, `\n`) + `"`
}

func (d *drawing) close() error {
	_, err := io.WriteString(d.w, "}\n")
	return err
}
