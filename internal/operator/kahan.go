package operator

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/raw"
)

// compensate gives a sum that has floats in it the Go and the OpenCL C of [kir.Builder.Kahan].
func (o *Operator) compensate(parts []part) {
	if !slices.ContainsFunc(parts, func(p part) bool { return p.kind >= reflect.Float32 }) {
		return
	}
	o.Kahan = func(cells, residues []byte, at []int, values []byte) {
		for i := 0; i < len(parts) && len(at) > 0; i++ {
			p := &parts[i]
			if p.kind < reflect.Float32 {
				p.loop(cells[p.offset:], o.Size, at, values[p.offset:], o.Size)
				continue
			}
			add := kahan[float32]
			if p.halfSize() == 8 {
				add = kahan[float64]
			}
			for offset := p.offset; offset < p.offset+p.size; offset += p.halfSize() {
				add(cells[offset:], residues[offset:], o.Size, at, values[offset:])
			}
		}
	}
	var body strings.Builder
	for _, p := range parts {
		for offset := p.offset; offset < p.offset+p.size; offset += p.halfSize() {
			form := "sum->N = " + Plus.Expr(p.kind, 1, "sum->N", "v.N") + ";"
			if p.kind >= reflect.Float32 {
				form = "{ const T y = v.N + residue->N, total = sum->N + y, lost = y - (total - sum->N);\n" +
					"\t  sum->N = total, residue->N = isfinite(lost) ? lost : 0; }"
			}
			body.WriteString("\t" + strings.NewReplacer("N", fmt.Sprint("at", offset), "T", CType(p.kind)).Replace(form) + "\n")
		}
	}
	o.KahanCode = "static inline void $_kahan(global $_t *sum, global $_t *residue, $_t v) {\n" + body.String() + "}\n"
}

// halfSize returns the size of a part, or of each half if it is complex.
func (p *part) halfSize() int {
	if p.kind >= reflect.Complex64 {
		return p.size / 2
	}
	return p.size
}

func kahan[T float32 | float64](cells, residues []byte, size int, at []int, values []byte) {
	for j, k := range at {
		sum, residue := raw.At[T](cells, k*size), raw.At[T](residues, k*size)
		y := *raw.At[T](values, j*size) + *residue
		total := *sum + y
		lost := y - (total - *sum)
		if lost-lost != 0 { //nolint:gocritic // it is NaN unless lost is finite
			lost = 0
		}
		*sum, *residue = total, lost
	}
}
