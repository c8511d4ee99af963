package main

import (
	"image"
	"image/color"
	"image/jpeg"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/examples/internal/imagefile"
	"github.com/sluice/sluice/internal/sluicetest"
)

func paint(width, height int, at func(x, y int) color.NRGBA) *image.NRGBA {
	m := image.NewNRGBA(image.Rect(0, 0, width, height))
	for y := range height {
		for x := range width {
			m.SetNRGBA(x, y, at(x, y))
		}
	}
	return m
}

func gradient() *image.NRGBA {
	return paint(131, 97, func(x, y int) color.NRGBA { return color.NRGBA{uint8(x), uint8(2 * y), uint8(x + y), 255} })
}

func quantizeOn(t *testing.T, d device.Device, m *image.NRGBA, k int) result {
	t.Helper()
	r, err := quantize(t.Context(), sluicetest.Queue(t, sluicetest.Graph(t), d), m, k, func(result) {})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestNoisyStripesGetTheirOwnColours(t *testing.T) {
	centres := []color.NRGBA{{20, 20, 20, 255}, {230, 40, 40, 255}, {40, 230, 40, 128}, {40, 40, 230, 255}}
	rng := rand.New(rand.NewPCG(1, 2))
	m := paint(200, 100, func(x, _ int) color.NRGBA {
		c := centres[x/50]
		c.R, c.G = c.R+uint8(rng.IntN(7))-3, c.G+uint8(rng.IntN(7))-3
		return c
	})
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		got := quantizeOn(t, d, m, 4).picture
		for i := range 200 * 100 {
			if x, y := i%200, i/200; got.At(x, y) != centres[x/50] {
				t.Fatalf("pixel (%d, %d) is %v, want %v", x, y, got.At(x, y), centres[x/50])
			}
		}
	})
}

func TestEveryDeviceGivesTheSamePicture(t *testing.T) {
	for _, k := range []int{1, 13, maxColours} {
		want := quantizeOn(t, device.Host(), gradient(), k)
		if len(want.picture.Palette) != k || want.rounds < 2 {
			t.Fatalf("%d colours after %d rounds, want %d", len(want.picture.Palette), want.rounds, k)
		}
		sluicetest.Each(t, func(t *testing.T, d device.Device) {
			if k == maxColours && sluicetest.IsFake(d) {
				t.Skip("takes too long on an interpreter")
			}
			if got := quantizeOn(t, d, gradient(), k); !reflect.DeepEqual(got, want) {
				t.Errorf("%d colours differ from the host's: error %v, want %v", k, got.rms, want.rms)
			}
		})
	}
}

func TestAPictureWithFewColoursKeepsEvenItsRarest(t *testing.T) {
	m := paint(500, 500, func(_, y int) color.NRGBA { return color.NRGBA{uint8(y % 2), 0, 0, 255} })
	m.SetNRGBA(321, 123, color.NRGBA{1, 1, 0, 255})
	m.SetNRGBA(7, 7, color.NRGBA{})
	got := quantizeOn(t, device.Host(), m, 16).picture
	same := paint(500, 500, func(x, y int) color.NRGBA { return got.At(x, y).(color.NRGBA) })
	if len(got.Palette) != 4 || !slices.Equal(same.Pix, m.Pix) {
		t.Errorf("the picture changed; its palette is %v", got.Palette)
	}
}

func TestTheCommandWritesAPNGOrSaysWhyNot(t *testing.T) {
	t.Chdir(t.TempDir())
	var photo strings.Builder
	if err := jpeg.Encode(&photo, gradient(), nil); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"in.jpg": photo.String(), "cut.jpg": photo.String()[:700]} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		args   string
		status int
		says   string
	}{
		{"-k 0 in.jpg bad.png", 2, "from 1 to 256"},
		{"-k 257 in.jpg bad.png", 2, "from 1 to 256"},
		{"in.jpg", 2, "usage"},
		{"-device abacus in.jpg bad.png", 1, "abacus"},
		{"missing.png bad.png", 1, "missing.png"},
		{"cut.jpg bad.png", 1, "cut.jpg"},
		{"in.jpg ./in.jpg", 1, "is the input"},
		{"in.jpg nowhere/bad.png", 1, "bad.png"},
		{"-k 5 in.jpg out.png", 0, "colours  5"},
	} {
		var output strings.Builder
		status := command(t.Context(), strings.Fields("-device host "+c.args), &output, &output)
		if status != c.status || !strings.Contains(output.String(), c.says) {
			t.Errorf("kmeans %s: status %d and %q, want %d and %q", c.args, status, &output, c.status, c.says)
		}
	}
	if files, _ := filepath.Glob("*"); !slices.Equal(files, []string{"cut.jpg", "in.jpg", "out.png"}) {
		t.Errorf("the folder holds %v", files)
	}
	m, err := imagefile.Read(t.Context(), "out.png")
	if err != nil {
		t.Fatal(err)
	}
	if n := len(distinct(coloursOf(m), maxColours)); n != 5 || m.Rect != gradient().Rect {
		t.Errorf("out.png has %d colours in %v", n, m.Rect)
	}
}
