package diskcache

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
)

// maxFiles bounds the work of listing a folder, however small its entries are.
const maxFiles = 4096

// ours matches entries, and their drafts, which a process that is killed leaves behind.
var ours = regexp.MustCompile(`^[0-9a-f]{64}\.entry(\.\w+)?$`)

// trim removes the files that were used longest ago until the rest fit in limit.
// If another process trims, reads or writes meanwhile, the worst result is a miss.
func trim(root *os.Root, limit int64) {
	listing, _ := fs.ReadDir(root.FS(), ".") // a partial listing is of use too
	var files []fs.FileInfo
	for _, entry := range listing {
		if !ours.MatchString(entry.Name()) {
			continue
		}
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for i, file := range files {
		total += file.Size()
		if total > limit || i >= maxFiles {
			_ = root.Remove(file.Name())
		}
	}
}
