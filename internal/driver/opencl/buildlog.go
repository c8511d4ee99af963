package opencl

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	// NVIDIA's compiler calls the source <kernel>, and counts its lines without
	// regard to #line.
	logPosition   = regexp.MustCompile(`^<kernel>:(\d+)(:.*)`)
	lineDirective = regexp.MustCompile(`^\s*#\s*line\s+(\d+)\b`)
)

// renumber returns a build log with the line numbers that the #line directives of
// source ask for. It leaves alone a log that has them already, which shows in the
// lines of source that it quotes.
func renumber(log, source string) string {
	lines, messages := strings.Split(source, "\n"), strings.Split(log, "\n")
	numbers := lineNumbers(lines)
	for i, message := range messages {
		match := logPosition.FindStringSubmatch(message)
		if match == nil {
			continue
		}
		n, err := strconv.Atoi(match[1])
		if err != nil || n < 1 || n > len(lines) {
			return log
		}
		if i+1 < len(messages) && quotesRenumbered(messages[i+1], n, lines, numbers) {
			return log
		}
		messages[i] = fmt.Sprintf("<kernel>:%d%s", numbers[n-1], match[2])
	}
	return strings.Join(messages, "\n")
}

// lineNumbers returns the number that the directives give to each line.
func lineNumbers(lines []string) []int {
	numbers, next := make([]int, len(lines)), 1
	for i, line := range lines {
		numbers[i] = next
		next++
		if match := lineDirective.FindStringSubmatch(line); match != nil {
			next, _ = strconv.Atoi(match[1]) // one that overflows does not compile
		}
	}
	return numbers
}

// quotesRenumbered reports whether quote shows a line that a directive has given
// the number n, and not the nth line.
func quotesRenumbered(quote string, n int, lines []string, numbers []int) bool {
	// Compilers expand tabs, and some put the number in a margin.
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }
	quote = strings.TrimPrefix(squeeze(quote), strconv.Itoa(n)+"|")
	if quote == "" || quote == squeeze(lines[n-1]) {
		return false
	}
	for i, line := range lines {
		if numbers[i] == n && quote == squeeze(line) {
			return true
		}
	}
	return false
}
