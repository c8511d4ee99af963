package scan

import (
	"github.com/sluice/sluice/internal/operator"
	"github.com/sluice/sluice/internal/pass"
	"github.com/sluice/sluice/internal/raw"
	"github.com/sluice/sluice/queue"
)

func inGo(op *operator.Operator) *Scanner {
	s := &Scanner{op: op, tile: 16 << 10}
	define := func(name string, run func(*args, int)) pass.Spec[args] {
		return pass.Spec[args]{Name: name, Go: func(a *args, c queue.Chunk) {
			for tile := c.Lo; tile < c.Hi; tile++ {
				run(a, tile)
			}
		}}
	}
	s.totals, s.scan = pass.Define(define("totals", s.total)), pass.Define(define("scan", s.scanTile))
	return s
}

func (s *Scanner) part(all []byte, tile int) []byte {
	size := s.tile * s.op.Size
	return all[tile*size : min(len(all), (tile+1)*size)]
}

func (s *Scanner) total(a *args, tile int) {
	t := s.op.NewTree()
	defer t.Release()
	t.Add(s.part(a.x.Slice(), tile))
	copy(a.out.Slice()[tile*s.op.Size:], t.Total())
}

func (s *Scanner) scanTile(a *args, tile int) {
	x, out, size := s.part(a.x.Slice(), tile), s.part(a.out.Slice(), tile), s.op.Size
	var carry []byte
	if tile > 0 {
		carry = a.carries.Slice()[(tile-1)*size:][:size]
	}
	if !a.exclusive {
		s.op.Scan(out, x, carry)
		return
	}
	if x = x[:len(x)-size]; raw.Address(x) == raw.Address(out) {
		x = out[size:][:copy(out[size:], x)]
	}
	s.op.Scan(out[size:], x, carry)
	if carry == nil {
		carry = s.op.Identity
	}
	copy(out, carry)
}
