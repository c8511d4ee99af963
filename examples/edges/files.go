package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A file is the path of a picture and the path of its result.
type file struct{ in, out string }

// prepare lists the pictures in inDir and makes outDir. It tells log of anything
// that the user might not expect.
func prepare(inDir, outDir string, log io.Writer) ([]file, error) {
	entries, err := os.ReadDir(inDir)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, e := range entries {
		if isPicture(inDir, e.Name()) {
			names = append(names, e.Name())
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%s holds no .png, .jpg or .jpeg files", inDir)
	}
	if err := os.MkdirAll(outDir, 0o777); err != nil {
		return nil, err
	}
	if sameFile(inDir, outDir) {
		return nil, fmt.Errorf("%s and %s are the same folder: the results would replace the pictures", inDir, outDir)
	}
	if others := len(entries) - len(names); others > 0 {
		fmt.Fprintf(log, "edges: ignoring folders and other kinds of file in %s: %d\n", inDir, others)
	}
	files := make([]file, len(names))
	for i, out := range resultNames(names) {
		files[i] = file{in: filepath.Join(inDir, names[i]), out: filepath.Join(outDir, out)}
		if plain := plainName(names[i]); out != plain {
			fmt.Fprintf(log, "edges: %s is taken, so the result of %s is %s\n", plain, names[i], out)
		}
	}
	return files, nil
}

func isPicture(dir, name string) bool {
	// Names that start with "._" hold the attributes of files copied from a Mac.
	if !slices.Contains([]string{".png", ".jpg", ".jpeg"}, strings.ToLower(filepath.Ext(name))) || strings.HasPrefix(name, "._") {
		return false
	}
	info, err := os.Stat(filepath.Join(dir, name))
	return err != nil || !info.IsDir() // the error is reported when the file is read
}

func sameFile(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}

func plainName(name string) string { return strings.TrimSuffix(name, filepath.Ext(name)) + ".png" }

// resultNames gives each picture a name of its own, even on a file system that
// ignores case. That is NAME.png if it can be: a.png has the first claim to
// a.png, and a.jpg then gets a.jpg.png.
func resultNames(names []string) []string {
	results, taken := make([]string, len(names)), map[string]bool{}
	claim := func(i int, result string) {
		if key := strings.ToLower(result); results[i] == "" && !taken[key] {
			results[i], taken[key] = result, true
		}
	}
	for i, name := range names {
		if name == plainName(name) {
			claim(i, name)
		}
	}
	for i, name := range names {
		claim(i, plainName(name))
	}
	for i, name := range names {
		for results[i] == "" {
			name += ".png"
			claim(i, name)
		}
	}
	return results
}
