package sparse

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
)

const (
	symmetric = "%%MatrixMarket matrix coordinate real symmetric\n"
	general   = "%%MatrixMarket matrix coordinate real general\n"
	sample    = symmetric + "% a comment\n3 3 4\n1 1 4\n2 1 -1\n2 2 5\n3 3 60\n"
)

func TestFilesAsPeopleSaveThemReadAlike(t *testing.T) {
	want := &Matrix{Starts: []int32{0, 2, 4, 5}, Columns: []int32{0, 1, 0, 1, 2}, Values: []float64{4, -1, -1, 5, 60}}
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"plain":             sample,
		"CRLF":              strings.ReplaceAll(sample, "\n", "\r\n"),
		"CR":                strings.ReplaceAll(sample, "\n", "\r"),
		"BOM":               "\ufeff" + sample,
		"UTF-16":            wide,
		"upper case":        strings.ToUpper(sample),
		"lower case":        strings.ToLower(sample),
		"blank lines":       "\n" + strings.ReplaceAll(sample, "\n", "\n \t\n"),
		"tabs and indents":  strings.NewReplacer(" ", "\t ", "\n", " \n  ").Replace(sample),
		"no last newline":   strings.TrimSpace(sample),
		"Ctrl-Z":            sample + "\x1a",
		"integer":           strings.Replace(sample, "real", "integer", 1),
		"Fortran exponents": strings.Replace(sample, "60", "+.6D+02", 1),
		"comments":          strings.Replace(sample, "-1\n", "-1 % coupling\n%\n", 1) + "% the end\n",
		"upper triangle":    strings.Replace(sample, "2 1 -1", "1 2 -1", 1),
		"general":           general + "3 3 5\n3 3 60\n1 2 -1\n2 2 5\n2 1 -1\n1 1 4\n",
		"repeated entries":  symmetric + "3 3 10\n2 1 -3\n2 2 5\n3 3 60\n2 1 2\n1 1 -1\n" + strings.Repeat("1 1 1\n", 5),
		"array":             "%%MatrixMarket matrix array real general\n3 3\n4\n-1\n0\n-1\n5\n0\n0\n0\n60\n",
		"symmetric array":   "%%MatrixMarket matrix array real symmetric\n3 3\n4\n-1\n0\n5\n0\n60\n",
	} {
		if got, err := Read(iotest.OneByteReader(strings.NewReader(text))); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, want)
		}
	}
}

func TestBadFilesAreRefusedWithTheCause(t *testing.T) {
	edit := func(old, with string) string { return strings.Replace(sample, old, with, 1) }
	for _, c := range []struct{ text, want string }{
		{"", "empty"},
		{"1,2,3\n", "not a Matrix Market file"},
		{"\x1f\x8b\x08", "compressed"},
		{strings.Repeat("x", 2<<20), "line 1 is too long"},
		{edit(" symmetric", ""), "banner"},
		{edit("real", "pattern"), "pattern"},
		{edit("real", "complex"), "complex"},
		{edit("symmetric", "skew-symmetric"), "skew-symmetric"},
		{symmetric, "truncated"},
		{edit("3 3 4", "3 4 4"), "line 3: the matrix is not square"},
		{edit("3 3 4", "3 3"), "rows, columns and entries"},
		{edit("3 3 4", "-3 -3 4"), `"-3"`},
		{edit("3 3 4", "0 0 0"), "no rows"},
		{edit("3 3 4", "3 3 99999999999999999999"), "too large"},
		{edit("3 3 4", "3 3 5"), "truncated: it ends after 4 of its 5"},
		{edit("3 3 4", "3 3 3"), "line 7: there are more entries"},
		{edit(" 60\n", ""), "truncated in entry 4 of 4"},
		{edit("2 1", "4 1"), `line 5: index "4"`},
		{edit("2 1", "2 0"), `line 5: index "0"`},
		{strings.ReplaceAll(edit("-1", "NaN"), "\n", "\r\n"), `line 5: value "NaN" is not a finite`},
		{edit("-1", "1e999"), "not a finite"},
		{edit("-1", "-1,5"), "decimal point"},
		{edit("-1", "-1 0"), "a row, a column and a value"},
		{edit("5\n3 3 60", "1e308\n2 2 1e308"), "line 7: the entries for element (2, 2) add up"},
		{edit("3 3 60", "1 2 -1"), "both triangles"},
	} {
		if _, err := Read(strings.NewReader(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.120q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestAGzipFileIsUnpacked(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := io.WriteString(w, sample); errors.Join(err, w.Close()) != nil {
		t.Fatal("cannot pack the sample")
	}
	name, whole := filepath.Join(t.TempDir(), "a.mtx.gz"), packed.String()
	for text, ok := range map[string]bool{whole: true, whole[:len(whole)-4]: false, sample: false} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if m, err := ReadFile(t.Context(), name); (err == nil) != ok || ok && m.At(2, 2) != 60 {
			t.Errorf("%q: got %v, %v", text, m, err)
		}
	}
}

func TestWhatSciPyAndTheCollectionsWriteIsRead(t *testing.T) {
	const text = "%%MatrixMarket matrix coordinate unsigned-integer hermitian\n2 2 3\n1 1 4\n2 1 1\n2 2 3\n"
	const bzipped = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\xba\x84\xc5\x48\x00\x00\x08\xdd\x80\x00\x10\x42\x02\x3c\x00\x00\x02\x2e" +
		"\xeb\x9e\x40\x20\x00\x50\xa0\x00\x68\x19\x32\x06\xa7\xa4\x8f\x40\xd2\x34\x62\x64\x51\x05\xf4\xc4\x90\x0e\xf3\xab" +
		"\x4a\x96\x60\xf2\x5c\x5c\x21\xc5\xfb\x6c\xa2\xca\x94\x53\x7c\x65\x67\x15\xd7\x78\xab\x39\x4e\x62\xdb\x4d\x6e\xa6" +
		"\xa2\x0f\xb1\x44\x54\x13\x41\xf8\xbb\x92\x29\xc2\x84\x85\xd4\x26\x2a\x40"
	var archive bytes.Buffer
	packer := gzip.NewWriter(&archive)
	w := tar.NewWriter(packer)
	err := w.AddFS(fstest.MapFS{"a/a.mtx": {Data: []byte(text)}, "a/A_b.mtx": {Data: []byte(sample)}})
	if err := errors.Join(err, w.Close(), packer.Close()); err != nil {
		t.Fatal(err)
	}
	for name, data := range map[string]string{"a.mtx": text, "a.mtx.bz2": bzipped, "a (1).tar.gz": archive.String()} {
		name = filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(name, []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
		if m, err := ReadFile(t.Context(), name); err != nil || m.At(0, 1) != 1 || m.At(1, 1) != 3 {
			t.Errorf("%s: got %v, %v", name, m, err)
		}
	}
}

func TestAnAbsurdHeaderAllocatesNothing(t *testing.T) {
	for _, size := range []string{"2000000000 2000000000 2000000000", "2000000000 2000000000 1", "50000 50000 2000000000"} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Read(strings.NewReader(general + size + "\n1 1 1\n"))
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; err == nil || used > 1<<20 {
			t.Errorf("%s: error %v after allocating %d bytes", size, err, used)
		}
	}
}

func TestSymmetryAllowsOnlyRounding(t *testing.T) {
	for mirror, ok := range map[string]bool{"0.3": true, "0.30000000000000004": true, "0.3000001": true, "0.30001": false, "0": false} {
		m, err := Read(strings.NewReader(general + "2 2 4\n1 1 1\n2 2 1\n1 2 0.3\n2 1 " + mirror))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := m.Asymmetry(); (err == nil) != ok {
			t.Errorf("0.3 opposite %s: %v", mirror, err)
		}
	}
}

func TestAWrittenVectorKeepsItsBits(t *testing.T) {
	x := []float64{1.0 / 3, -math.MaxFloat64, math.SmallestNonzeroFloat64}
	var text strings.Builder
	if err := WriteVector(&text, x); err != nil {
		t.Fatal(err)
	}
	body, ok := strings.CutPrefix(text.String(), "%%MatrixMarket matrix array real general\n3 1\n")
	words := strings.Fields(body)
	if !ok || len(words) != len(x) {
		t.Fatalf("wrote %q", text.String())
	}
	for i, word := range words {
		if got, err := strconv.ParseFloat(word, 64); err != nil || got != x[i] {
			t.Errorf("wrote %v as %s", x[i], word)
		}
	}
}
