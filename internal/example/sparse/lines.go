package sparse

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// lines reads text as any system saves it: in UTF-8 or UTF-16, with or without
// a byte-order mark, and with any of the three line endings.
type lines struct {
	scanner *bufio.Scanner
	number  int // of the latest line
}

func newLines(r io.Reader) *lines {
	scanner := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(make([]byte, 64<<10), 1<<20)
	scanner.Split(splitLines)
	return &lines{scanner: scanner}
}

func splitLines(data []byte, atEOF bool) (advance int, line []byte, _ error) {
	switch end := bytes.IndexAny(data, "\r\n"); {
	case end < 0 && atEOF && len(data) > 0:
		return len(data), data, nil
	case end < 0, data[end] == '\r' && end+1 == len(data) && !atEOF:
		return 0, nil, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	default:
		return end + 1, data[:end], nil
	}
}

// next returns the next line that is not blank, or io.EOF.
func (l *lines) next() (string, error) {
	for l.scanner.Scan() {
		l.number++
		// Old Windows programs end a file with Ctrl-Z.
		if line := strings.TrimSpace(strings.TrimSuffix(l.scanner.Text(), "\x1a")); line != "" {
			return line, nil
		}
	}
	switch err := l.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return "", fmt.Errorf("line %d is too long for a Matrix Market file", l.number+1)
	case err != nil:
		return "", err
	}
	return "", io.EOF
}

// fields returns the words of the next line that is more than a comment, or io.EOF.
func (l *lines) fields() ([]string, error) {
	for {
		line, err := l.next()
		if err != nil {
			return nil, err
		}
		if line, _, _ = strings.Cut(line, "%"); line != "" {
			return strings.Fields(line), nil
		}
	}
}

// at adds the latest line's number to an error.
func (l *lines) at(err error) error { return fmt.Errorf("line %d: %w", l.number, err) }
