// Package stale tells whether a generated file is older than the code it came from.
//
// The file carries a manifest with a digest of each declaration that went into a
// kernel, and none of their text. Each line of it has a package, which is "." for the
// kernel's own, a file's name in quotes, and the digests from that file. A program that
// "go run" or "go test" has just built compares those with the source. Any other
// program may be far from its source, and does not look.
package stale

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// The go command runs a program from its temporary folder, or from its cache.
var (
	justBuilt = regexp.MustCompile(`(/go-build\d+/b\d+/|/[0-9a-f]{64}-d/[^/]*$)`)
	underGo   = sync.OnceValue(func() bool {
		path, err := os.Executable()
		return err == nil && justBuilt.MatchString(filepath.ToSlash(path))
	})
)

// A Verdict is the result of comparing a manifest with the source.
type Verdict struct {
	files []string
	err   error
}

// Check compares the manifest in a generated file, whose path is as the runtime has it.
// It is meant for a package's initialisation, when the source is still what was built.
func Check(generated, manifest string) (v Verdict) {
	if strings.Contains(generated, "@v") || !underGo() { // the module cache cannot be generated again
		return v
	}
	for line := range strings.Lines(manifest) {
		pkg, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		quoted, err := strconv.QuotedPrefix(rest)
		name, _ := strconv.Unquote(quoted)
		if err != nil {
			continue
		}
		dir := locate(pkg, generated)
		if dir == "" {
			continue
		}
		path := filepath.Join(dir, name)
		v.files = append(v.files, path)
		for digest := range strings.FieldsSeq(rest[len(quoted):]) {
			if v.err == nil && !slices.Contains(digestsOf(path), digest) {
				v.err = fmt.Errorf("%s is out of date, since %s has changed: run go generate", filepath.Base(generated), path)
			}
		}
	}
	return v
}

// Err returns an error if the source has changed. It looks at the files again, since
// "go test" reuses a result unless a file that a test has looked at is new.
func (v Verdict) Err() error {
	for _, path := range v.files {
		_, _ = os.Stat(path)
	}
	return v.err
}

var folders, digests sync.Map

// remember returns what compute gave for a key the first time.
func remember[T any](cache *sync.Map, key string, compute func() T) T {
	value, ok := cache.Load(key)
	if !ok {
		value, _ = cache.LoadOrStore(key, compute())
	}
	return value.(T)
}

// locate returns the folder of a package, or "" if it cannot be found.
func locate(pkg, generated string) string {
	home := filepath.Dir(generated)
	if !filepath.IsAbs(home) { // with -trimpath it is the import path
		if home = ""; pkg == "." {
			pkg = filepath.ToSlash(filepath.Dir(generated))
		}
	} else if pkg == "." {
		return home
	}
	return remember(&folders, pkg, func() string {
		list := exec.Command("go", "list", "-find", "-f", "{{.Dir}}", "--", pkg)
		list.Dir = home
		out, _ := list.Output()
		return string(bytes.TrimSpace(out))
	})
}

// digestsOf returns those of a file's declarations. A file that is gone has none.
func digestsOf(path string) []string {
	return remember(&digests, path, func() (list []string) {
		text, _ := os.ReadFile(path)
		for _, d := range Declarations(text) {
			list = append(list, d.Digest)
		}
		return list
	})
}
