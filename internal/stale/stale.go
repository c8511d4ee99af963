// Package stale tells whether a generated file is older than the code it came from.
//
// The file carries a manifest with a digest of each declaration that went into a
// kernel, and none of their text. Each line of it has a package, which is "." for the
// kernel's own, a file's name in quotes, and the digests from that file. A new function
// can also change a kernel, by hiding a built-in one or a promoted method. So a line
// with an empty name has words such as "min=0", which count the package's functions.
//
// A program that "go run" or "go test" has just built compares those with the source.
// Any other program may be far from its source, and does not look.
package stale

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// The go command runs a program from its temporary folder, or from its cache.
var (
	justBuilt = regexp.MustCompile(`(/go-build\d+/b\d+/|/[0-9a-f]{64}-d/[^/]*$)`)
	copied    = regexp.MustCompile(`@v\d+\.\d+\.\d+|/vendor/`)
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
	if !underGo() || copied.MatchString(generated) { // a copy of a module cannot be generated again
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
		for word := range strings.FieldsSeq(rest[len(quoted):]) {
			if v.err == nil && !holds(path, word) {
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

var folders, digests, funcs sync.Map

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
	switch trimmed := !filepath.IsAbs(home); { // with -trimpath, home is the import path
	case pkg != "." && trimmed:
		return find(pkg, "")
	case pkg != ".":
		return find(pkg, home)
	case trimmed:
		home = find(filepath.ToSlash(home), "")
		if _, err := os.Stat(filepath.Join(home, filepath.Base(generated))); err != nil {
			return ""
		}
	}
	return home
}

// find asks the go command, in some folder, for that of a package.
func find(pkg, from string) string {
	return remember(&folders, pkg, func() string {
		list := exec.Command("go", "list", "-find", "-f", "{{.Dir}}", "--", pkg)
		list.Dir = from
		out, _ := list.Output()
		return string(bytes.TrimSpace(out))
	})
}

// holds reports whether a word of the manifest is still true of a file or a folder.
func holds(path, word string) bool {
	if name, count, ok := strings.Cut(word, "="); ok {
		return strconv.Itoa(remember(&funcs, path, func() map[string]int { return Funcs(path) })[name]) == count
	}
	return remember(&digests, path, func() map[string]bool {
		text, _ := os.ReadFile(path) // a file that is gone has no declarations
		found := make(map[string]bool)
		for _, d := range Declarations(text) {
			found[d.Digest] = true
		}
		return found
	})[word]
}
