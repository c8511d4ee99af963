package imagefile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"image"
	"image/color"
	"image/color/palette"
	"image/draw"
	"image/jpeg"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func save(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "picture")
	check(t, os.WriteFile(path, data, 0o600))
	return path
}

func asPNG(t *testing.T, m image.Image) []byte {
	t.Helper()
	var b bytes.Buffer
	check(t, png.Encode(&b, m))
	return b.Bytes()
}

func asJPEG(t *testing.T, m image.Image) []byte {
	t.Helper()
	var b bytes.Buffer
	check(t, jpeg.Encode(&b, m, &jpeg.Options{Quality: 100}))
	return b.Bytes()
}

func TestEveryColourModelReadsAsItsColours(t *testing.T) {
	r := image.Rect(0, 0, 5, 3)
	opaque, faint := color.NRGBA{200, 100, 50, 255}, color.NRGBA{200, 100, 50, 128}
	fill := func(m draw.Image, c color.Color) image.Image {
		draw.Draw(m, r, image.NewUniform(c), image.Point{}, draw.Src)
		return m
	}
	for name, data := range map[string][]byte{
		"grey":          asPNG(t, fill(image.NewGray(r), opaque)),
		"16-bit grey":   asPNG(t, fill(image.NewGray16(r), opaque)),
		"RGB":           asPNG(t, fill(image.NewRGBA(r), opaque)),
		"RGBA":          asPNG(t, fill(image.NewNRGBA(r), faint)),
		"16-bit RGBA":   asPNG(t, fill(image.NewNRGBA64(r), faint)),
		"palette":       asPNG(t, fill(image.NewPaletted(r, palette.WebSafe), opaque)),
		"faint palette": asPNG(t, image.NewPaletted(r, color.Palette{faint})),
		"colour JPEG":   asJPEG(t, fill(image.NewRGBA(r), opaque)),
		"grey JPEG":     asJPEG(t, fill(image.NewGray(r), opaque)),
	} {
		got, err := Read(t.Context(), save(t, data))
		check(t, err)
		plain, _, err := image.Decode(bytes.NewReader(data))
		check(t, err)
		want := color.NRGBAModel.Convert(plain.At(4, 2))
		if got.Rect != r || got.Stride != 4*r.Dx() || got.At(4, 2) != want {
			t.Errorf("%s: got %v in %v, want %v in %v", name, got.At(4, 2), got.Rect, want, r)
		}
	}
}

func TestBadFilesAreNamedWithTheCause(t *testing.T) {
	good := asPNG(t, image.NewGray(image.Rect(0, 0, 64, 64)))
	huge := slices.Clone(good)
	binary.BigEndian.PutUint32(huge[16:], 60000)
	binary.BigEndian.PutUint32(huge[20:], 60000)
	binary.BigEndian.PutUint32(huge[29:], crc32.ChecksumIEEE(huge[12:29]))
	for cause, path := range map[string]string{
		"empty":                     save(t, nil),
		"not a PNG or JPEG":         save(t, []byte("some words")),
		"cut short":                 save(t, good[:20]),
		"too large: 60000 by 60000": save(t, huge),
		"arithmetic":                save(t, []byte("\xff\xd8\xff\xc9\x00\x0b\x08\x00\x01\x00\x01\x01\x01\x11\x00")),
		"is a folder":               t.TempDir(),
	} {
		if _, err := Read(t.Context(), path); err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want the file's name and %q", err, cause)
		}
	}
	if _, err := Read(t.Context(), filepath.Join(t.TempDir(), "missing")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}

func TestPhotographsAreTurnedUpright(t *testing.T) {
	stored := image.NewGray(image.Rect(0, 0, 16, 8))
	stored.Pix[0] = 255
	plain := asJPEG(t, stored)
	// Where the first stored pixel is seen, by the Exif standard's table.
	for i, corner := range []image.Point{{0, 0}, {15, 0}, {15, 7}, {0, 7}, {0, 0}, {7, 0}, {7, 15}, {0, 15}} {
		exif := "\xff\xe1\x00\x22Exif\x00\x00II*\x00\x08\x00\x00\x00\x01\x00\x12\x01\x03\x00\x01\x00\x00\x00" +
			string(rune(i+1)) + "\x00\x00\x00\x00\x00\x00\x00"
		m, err := Read(t.Context(), save(t, slices.Concat(plain[:2], []byte(exif), plain[2:])))
		check(t, err)
		if tall := m.Rect.Dy() == 16; tall != (i >= 4) || m.NRGBAAt(corner.X, corner.Y).R < 200 {
			t.Errorf("orientation %d: the picture is %v, and %v at %v", i+1, m.Rect, m.At(corner.X, corner.Y), corner)
		}
	}
}

func TestAFileIsWrittenWholeOrNotAtAll(t *testing.T) {
	path := save(t, []byte("old"))
	dir, m := filepath.Dir(path), image.NewGray(image.Rect(0, 0, 3, 2))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Write(cancelled, path, m); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled write gave %v", err)
	}
	for _, bad := range []string{dir, filepath.Join(dir, "missing", "a.png"), filepath.Join(dir, strings.Repeat("n", 300))} {
		if err := Write(t.Context(), bad, m); err == nil || !strings.Contains(err.Error(), bad) {
			t.Errorf("writing %s gave %v", bad, err)
		}
	}
	if data, _ := os.ReadFile(path); string(data) != "old" {
		t.Errorf("failed writes left %q", data)
	}

	check(t, Write(t.Context(), path, m))
	if got, err := Read(t.Context(), path); err != nil || got.Rect != m.Rect {
		t.Errorf("reading it back gave %v, %v", got, err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}
