package remotetest

import (
	"context"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestTheSolverRunsOnAServer(t *testing.T) {
	isolated(t, 1, []string{"cg"}, func([]*os.Process) {
		const n = 200
		var matrix strings.Builder
		fmt.Fprintf(&matrix, "%%%%MatrixMarket matrix coordinate real symmetric\n%d %d %d\n1 1 2\n", n, n, 2*n-1)
		for i := 2; i <= n; i++ {
			fmt.Fprintf(&matrix, "%d %d 2\n%d %d -1\n", i, i, i, i-1)
		}
		in, out := filepath.Join(t.TempDir(), "a.mtx"), filepath.Join(t.TempDir(), "x.mtx")
		check(t, os.WriteFile(in, []byte(matrix.String()), 0o600))
		t.Log(run(t, example(t, "cg", "-device", "opencl", "-out", out, in)))

		data, err := os.ReadFile(out)
		check(t, err)
		words := strings.Fields(string(data))
		for i, word := range words[len(words)-n:] {
			// The second difference of this parabola is -1 everywhere.
			want := float64((i+1)*(n-i)) / 2
			var got float64
			if _, err := fmt.Sscan(word, &got); err != nil || !(got > want-1e-3 && got < want+1e-3) {
				t.Fatalf("x[%d] is %s, want %v", i, word, want)
			}
		}
	})
}

func TestEdgesSpreadsOverTwoServers(t *testing.T) {
	isolated(t, 2, []string{"edges"}, func([]*os.Process) {
		const files = 24
		in, remote, local := pictures(t, files), t.TempDir(), t.TempDir()
		report := run(t, example(t, "edges", "-device", "opencl,opencl", in, remote))
		if t.Log(report); len(regexp.MustCompile(`(?m)^ +[1-9]\d* on `).FindAllString(report, -1)) != 2 {
			t.Error("the pictures did not go to two devices")
		}
		run(t, example(t, "edges", "-device", "host", in, local))
		for i := range files {
			name := fmt.Sprint(i, ".png")
			got, want := load(t, filepath.Join(remote, name)), load(t, filepath.Join(local, name))
			if got.Rect != want.Rect {
				t.Fatalf("%s is %v, and %v on the host", name, got.Rect, want.Rect)
			}
			for i, p := range got.Pix {
				if q := want.Pix[i]; max(p, q)-min(p, q) > 1 {
					t.Fatalf("pixel %d of %s is %d, and %d on the host", i, name, p, q)
				}
			}
		}
	})
}

func TestEdgesCanBeInterruptedWhenAServerDies(t *testing.T) {
	isolated(t, 2, []string{"edges"}, func(servers []*os.Process) {
		out := t.TempDir()
		var log strings.Builder
		cmd := example(t, "edges", "-device", "all", pictures(t, 500), out)
		cmd.Stdout, cmd.Stderr = &log, &log
		check(t, cmd.Start())
		written := func() []os.DirEntry {
			entries, err := os.ReadDir(out)
			check(t, err)
			return entries
		}
		eventually(t, "some pictures are written", func() bool { return len(written()) > 20 })
		kill(t, servers[0])
		check(t, cmd.Process.Signal(os.Interrupt))
		if within(t, "edges", func(context.Context) error { return cmd.Wait() }) == nil {
			t.Error("edges claims success")
		}
		t.Logf("%d files\n%s", len(written()), &log)
		for _, e := range written() {
			load(t, filepath.Join(out, e.Name()))
		}
	})
}

// pictures returns a folder of noise, in files of mixed sizes named 0.png and up.
func pictures(t *testing.T, files int) string {
	in := t.TempDir()
	random := rand.New(rand.NewPCG(1, 2))
	for i := range files {
		m := image.NewGray(image.Rect(0, 0, 100+17*(i%24), 300-11*(i%24)))
		for i := range m.Pix {
			m.Pix[i] = uint8(random.UintN(256))
		}
		f, err := os.Create(filepath.Join(in, fmt.Sprint(i, ".png")))
		check(t, err)
		check(t, png.Encode(f, m))
		check(t, f.Close())
	}
	return in
}

func load(t *testing.T, path string) *image.Gray {
	f, err := os.Open(path)
	check(t, err)
	defer func() { check(t, f.Close()) }()
	m, err := png.Decode(f)
	check(t, err)
	return m.(*image.Gray)
}
