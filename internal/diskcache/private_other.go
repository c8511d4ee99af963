//go:build !unix

package diskcache

import (
	"io/fs"
	"os"
	"path/filepath"
)

// private reports whether only this user can write to a cache's folder, or to a file
// in it. A mode does not tell on Windows, so dir must lie in the user's cache folder,
// whose access list it inherits.
func private(dir string, _ fs.FileInfo) bool {
	base, err := os.UserCacheDir()
	if err != nil {
		return false
	}
	path, err := filepath.Rel(base, dir)
	return err == nil && filepath.IsLocal(path)
}
