package sparse

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// A header is what a file says of itself. Nothing is allocated on its word.
type header struct {
	dense     bool // values come column by column, without indices
	symmetric bool // only one of each mirrored pair is given
	rows      int64
	entries   int64
}

func readHeader(l *lines) (h header, _ error) {
	banner, err := l.next()
	if errors.Is(err, io.EOF) {
		return h, errors.New("the file is empty")
	} else if err != nil {
		return h, err
	}
	if err := h.parseBanner(banner); err != nil {
		return h, l.at(err)
	}
	size, err := l.fields()
	if errors.Is(err, io.EOF) {
		return h, errors.New("the file is truncated: it ends before the matrix's size")
	} else if err != nil {
		return h, err
	}
	if err := h.parseSize(size); err != nil {
		return h, l.at(err)
	}
	return h, nil
}

func (h *header) parseBanner(line string) error {
	words := strings.Fields(strings.ToLower(strings.TrimLeft(line, "%")))
	switch {
	case strings.HasPrefix(line, "\x1f\x8b"), strings.HasPrefix(line, "BZh"), strings.HasPrefix(line, "PK\x03\x04"):
		return errors.New("the file is compressed: unpack it, or end its name in .gz or .bz2 if gzip or bzip2 made it")
	case len(words) == 0 || words[0] != "matrixmarket":
		return fmt.Errorf("not a Matrix Market file: it starts with %.30q, not %%%%MatrixMarket", line)
	case len(words) != 5 || words[1] != "matrix":
		return errors.New(`the banner should be like "%%MatrixMarket matrix coordinate real symmetric"`)
	}
	format, field, symmetry := words[2], words[3], words[4]
	h.dense, h.symmetric = format == "array", symmetry == "symmetric" || symmetry == "hermitian" // the same, for real values
	switch {
	case !h.dense && format != "coordinate":
		return fmt.Errorf("the format is %.30q, not coordinate or array", format)
	case field == "pattern":
		return errors.New("a pattern matrix has no values; real or integer ones are needed")
	case field != "real" && field != "double" && field != "integer" && field != "unsigned-integer":
		return fmt.Errorf("the values are %.30q; real or integer ones are needed", field)
	case !h.symmetric && symmetry != "general":
		return fmt.Errorf("the matrix is %.30q, not symmetric or general", symmetry)
	}
	return nil
}

func (h *header) parseSize(words []string) error {
	want, meaning := 3, "rows, columns and entries"
	if h.dense {
		want, meaning = 2, "rows and columns"
	}
	if len(words) != want {
		return fmt.Errorf("expected the numbers of %s, found %.60q", meaning, strings.Join(words, " "))
	}
	var size [3]int64
	for i, word := range words {
		n, err := strconv.ParseInt(word, 10, 64)
		if n > maxEntries {
			return fmt.Errorf("the matrix is too large: the limit on rows and entries is %d, not %.30s", maxEntries, word)
		}
		if err != nil || n < 0 {
			return fmt.Errorf("expected the numbers of %s, found %.30q", meaning, word)
		}
		size[i] = n
	}
	h.rows, h.entries = size[0], size[2]
	if h.dense {
		if h.entries = h.rows * h.rows; h.symmetric {
			h.entries = h.rows * (h.rows + 1) / 2
		}
	}
	switch {
	case size[0] != size[1]:
		return fmt.Errorf("the matrix is not square: it is %d by %d", size[0], size[1])
	case h.rows == 0:
		return errors.New("the matrix has no rows")
	case h.entries > maxEntries:
		return fmt.Errorf("the matrix is too large: the limit on entries is %d, not %d", maxEntries, h.entries)
	case h.entries < h.rows:
		return fmt.Errorf("a size of %d rows is too large for %d entries: they cannot fill the diagonal", h.rows, h.entries)
	}
	return nil
}
