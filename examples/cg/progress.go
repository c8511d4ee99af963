package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/sluice/sluice/internal/example/solver"
)

// A progressBar fills as the residual loses digits. Failing to draw it is not
// worth an error.
type progressBar struct {
	bar     *progressbar.ProgressBar // nil unless there is a terminal
	percent int
}

func newProgressBar(w io.Writer) *progressBar {
	if f, ok := w.(*os.File); !ok || !term.IsTerminal(int(f.Fd())) {
		return &progressBar{}
	}
	return &progressBar{bar: progressbar.NewOptions(100,
		progressbar.OptionSetWriter(w), progressbar.OptionSetWidth(24), progressbar.OptionThrottle(50*time.Millisecond),
		progressbar.OptionSetPredictTime(false), progressbar.OptionClearOnFinish(),
		progressbar.OptionSetDescription("starting"), progressbar.OptionSetRenderBlankState(true),
	)}
}

func (b *progressBar) show(p solver.Progress) {
	if b.bar == nil {
		return
	}
	// The residual does not fall steadily, and the bar never goes back.
	done := math.Log(p.Estimate) / math.Log(solver.Tolerance)
	b.percent = max(b.percent, int(min(max(100*done, 0), 99)))
	b.bar.Describe(fmt.Sprintf("iteration %d, residual %.1e", p.Iterations, p.Estimate))
	_ = b.bar.Set(b.percent)
}

func (b *progressBar) clear() {
	if b.bar != nil {
		_ = b.bar.Finish()
	}
}
