// Package docs_test keeps the manual true: its code is compiled and run here or
// elsewhere in the tree, and its links lead somewhere.
package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func pages(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("*.md")
	if err != nil {
		t.Fatal(err)
	}
	texts := map[string]string{}
	for _, path := range append(paths, "../README.md") {
		texts[path] = read(t, path)
	}
	return texts
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// significant returns the lines of code that are not blank, with their spacing made even.
func significant(code string) (lines []string) {
	for line := range strings.Lines(code) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return lines
}

// quotes reports whether the lines of block are in source, in order and together
// but for where the block has "// ...".
func quotes(block, source []string) bool {
	for len(block) > 0 {
		end := slices.Index(block, "// ...")
		if end < 0 {
			end = len(block)
		}
		for len(source) >= end && !slices.Equal(source[:end], block[:end]) {
			source = source[1:]
		}
		if len(source) < end {
			return false
		}
		source, block = source[end:], block[min(end+1, len(block)):]
	}
	return true
}

func TestEveryBlockOfGoIsQuotedFromAFileThatIsCompiled(t *testing.T) {
	blocks := regexp.MustCompile("(?s)(?:<!-- code: (\\S+) -->\n)?```go\n(.*?)```")
	for page, text := range pages(t) {
		for _, block := range blocks.FindAllStringSubmatch(text, -1) {
			if source := block[1]; source == "" {
				t.Errorf("%s: no <!-- code: FILE --> before\n%s", page, block[2])
			} else if !quotes(significant(block[2]), significant(read(t, "../"+source))) {
				t.Errorf("%s: %s does not hold\n%s", page, source, block[2])
			}
		}
	}
}

func TestEveryLinkLeadsToAFile(t *testing.T) {
	code, links := regexp.MustCompile("(?s)```.*?```|`[^`]*`"), regexp.MustCompile(`\]\(([^):#]+)[)#]`)
	for page, text := range pages(t) {
		for _, link := range links.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}
