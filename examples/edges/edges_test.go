package main

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/sluicetest"
	"github.com/sluice/sluice/pipeline"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func noise(w, h int) *image.Gray {
	m, random := image.NewGray(image.Rect(0, 0, w, h)), rand.New(rand.NewPCG(uint64(w), uint64(h)))
	for i := range m.Pix {
		m.Pix[i] = uint8(random.UintN(256))
	}
	return m
}

func save(t *testing.T, dir, name string, m image.Image) {
	t.Helper()
	var b bytes.Buffer
	if strings.EqualFold(filepath.Ext(name), ".png") {
		check(t, png.Encode(&b, m))
	} else {
		check(t, jpeg.Encode(&b, m, nil))
	}
	check(t, os.WriteFile(filepath.Join(dir, name), b.Bytes(), 0o600))
}

// widths decodes every file in a folder.
func widths(t *testing.T, dir string) map[string]int {
	t.Helper()
	entries, err := os.ReadDir(dir)
	check(t, err)
	found := map[string]int{}
	for _, e := range entries {
		data, err := os.ReadFile(filepath.Join(dir, e.Name()))
		check(t, err)
		m, err := png.Decode(bytes.NewReader(data))
		if err != nil {
			t.Fatalf("%s: %v", e.Name(), err)
		}
		found[e.Name()] = m.Bounds().Dx()
	}
	return found
}

func edges(ctx context.Context, args ...string) (status int, stdout, stderr string) {
	var out, log strings.Builder
	status = command(ctx, append([]string{"-device", "host"}, args...), &out, &log)
	return status, out.String(), log.String()
}

// reference finds the edges by the textbook's convolutions.
func reference(m *image.Gray) []float64 {
	w, h := m.Rect.Dx(), m.Rect.Dy()
	convolve := func(in, across, down []float64) []float64 {
		out := make([]float64, w*h)
		for i := range out {
			for v, b := range down {
				for u, a := range across {
					x, y := i%w+u-len(across)/2, i/w+v-len(down)/2
					out[i] += a * b * in[min(max(y, 0), h-1)*w+min(max(x, 0), w-1)]
				}
			}
		}
		return out
	}
	out := make([]float64, w*h)
	for i, p := range m.Pix {
		out[i] = float64(p)
	}
	bell, slope, smooth := []float64{1, 4, 6, 4, 1}, []float64{-1, 0, 1}, []float64{1, 2, 1}
	blurred := convolve(out, bell, bell)
	dx, dy := convolve(blurred, slope, smooth), convolve(blurred, smooth, slope)
	for i := range out {
		out[i] = math.Hypot(dx[i], dy[i])
	}
	if strongest := slices.Max(out); strongest > 0 {
		for i := range out {
			out[i] *= 255 / strongest
		}
	}
	return out
}

func TestEveryDeviceFindsTheTextbooksEdges(t *testing.T) {
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		flat := noise(9, 9)
		copy(flat.Pix, bytes.Repeat([]byte{77}, len(flat.Pix)))
		var pictures []picture
		var want [][]float64
		for _, m := range []*image.Gray{noise(97, 61), noise(1, 1), flat, noise(1, 7), noise(131, 2), noise(120, 90)} {
			pictures, want = append(pictures, picture{grey: m}), append(want, reference(m))
		}
		source := pipeline.From(sluicetest.Graph(t), slices.Values(pictures))
		check(t, pipeline.Device(source, "edges", findEdges, pipeline.On(d), pipeline.Workers(2)).Run(t.Context()))
		for n, p := range pictures {
			for i, got := range p.grey.Pix {
				if math.Abs(float64(got)-want[n][i]) > 0.51 {
					t.Fatalf("pixel %d of %v is %d, want %.2f", i, p.grey.Rect, got, want[n][i])
				}
			}
		}
	})
}

func TestTransparencyIsSeenAsWhite(t *testing.T) {
	dir, m := t.TempDir(), image.NewNRGBA(image.Rect(0, 0, 3, 1))
	m.Set(1, 0, color.Black)
	m.Set(2, 0, color.NRGBA{G: 255, A: 255})
	save(t, dir, "a.png", m)
	p, err := decode(t.Context(), file{in: filepath.Join(dir, "a.png")})
	check(t, err)
	if want := []uint8{255, 0, 150}; !slices.Equal(p.grey.Pix, want) {
		t.Errorf("got %v, want %v", p.grey.Pix, want)
	}
}

func TestEveryPictureGetsAResultOfItsOwnAndBadOnesAreNamed(t *testing.T) {
	in, out := t.TempDir(), filepath.Join(t.TempDir(), "new", "folder")
	for i, name := range []string{"a.png", "a.jpg", "a.jpg.png", "B.JPEG", "c.d.PNG"} {
		save(t, in, name, noise(i+1, 3))
	}
	check(t, os.Mkdir(filepath.Join(in, "folder.png"), 0o700))
	for _, name := range []string{"notes.txt", "._a.png", "broken.png"} {
		check(t, os.WriteFile(filepath.Join(in, name), []byte("words"), 0o600))
	}
	status, stdout, stderr := edges(t.Context(), in, out)
	if status != 1 || strings.Count(stderr, "broken.png") != 1 || !strings.Contains(stderr, "1 of 6 files") {
		t.Errorf("status %d:\n%s", status, stderr)
	}
	if !strings.Contains(stdout, "wrote 5 of 6") || !strings.Contains(stdout, "(slowest)") {
		t.Errorf("the report is\n%s", stdout)
	}
	want := map[string]int{"a.png": 1, "a.jpg.png.png": 2, "a.jpg.png": 3, "B.png": 4, "c.d.png": 5}
	if got := widths(t, out); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestMistakesAreExplainedBeforeAnythingIsWritten(t *testing.T) {
	in, out := t.TempDir(), filepath.Join(t.TempDir(), "out")
	save(t, in, "a.jpg", noise(4, 4))
	for cause, args := range map[string][]string{
		"usage":           {in},
		"missing":         {filepath.Join(in, "missing"), out},
		"holds no":        {t.TempDir(), out},
		"the same folder": {in, in + string(filepath.Separator) + "."},
		"a.jpg":           {in, filepath.Join(in, "a.jpg")},
		"abacus":          {"-device", "abacus", in, out},
		"more often":      {"-device", "host", in, out},
	} {
		if status, _, stderr := edges(t.Context(), args...); status == 0 || !strings.Contains(stderr, cause) {
			t.Errorf("%v: status %d and %q, want %q", args, status, stderr, cause)
		}
	}
	if entries, _ := os.ReadDir(in); len(entries) != 1 {
		t.Errorf("the pictures' folder holds %v", entries)
	}
	if _, err := os.Stat(out); err == nil {
		t.Error("the results' folder was made")
	}
}

func TestAnInterruptLeavesOnlyWholeFiles(t *testing.T) {
	const files = 200
	in, out, m := t.TempDir(), t.TempDir(), noise(100, 100)
	save(t, in, "0.png", m)
	data, err := os.ReadFile(filepath.Join(in, "0.png"))
	check(t, err)
	for i := range files {
		check(t, os.WriteFile(filepath.Join(in, fmt.Sprint(i, ".png")), data, 0o600))
	}
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for ctx.Err() == nil {
			if entries, _ := os.ReadDir(out); len(entries) > 2 {
				return
			}
			time.Sleep(100 * time.Microsecond)
		}
	}()
	status := command(ctx, []string{"-device", "host", in, out}, io.Discard, io.Discard)
	written := widths(t, out)
	if len(written) < files && status != 130 {
		t.Errorf("status %d after %d files", status, len(written))
	}
	for name := range written {
		if filepath.Ext(name) != ".png" {
			t.Errorf("%s was left", name)
		}
	}
}
