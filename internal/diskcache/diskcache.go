// Package diskcache keeps what is slow to compute in a folder of the user's own.
//
// Any number of processes share a folder, and take no locks. An entry is one file,
// named after its key, that is written under another name and then renamed. It
// starts with a checksum of its key and its data, so a file that is torn, damaged
// or misplaced is a miss, and nothing needs to be synced. Entries hold code that
// will be run, so they are trusted only where nobody else could have written them.
//
// No failure is reported, since the remedy for each is to compute the data again.
package diskcache

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Variable names the environment variable that moves the caches to an absolute
// path. Any other value, such as "off", turns them off.
const Variable = "SLUICE_CACHE"

const defaultLimit = 256 << 20

// A Cache is a folder of entries. It is safe for concurrent use.
type Cache struct {
	dir   string
	limit int64 // bytes in all
}

// Named returns the user's cache of that name, or nil if there is to be none.
func Named(name string) *Cache {
	dir := os.Getenv(Variable)
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return nil
		}
		dir = filepath.Join(base, "sluice")
	}
	if !filepath.IsAbs(dir) {
		return nil
	}
	return &Cache{dir: filepath.Join(dir, name), limit: defaultLimit}
}

// A Key stands for everything that an entry's data depends on.
type Key [sha256.Size]byte

// KeyOf returns the key of a sequence of strings.
func KeyOf(parts ...string) Key {
	h := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(h, "%d:%s", len(part), part)
	}
	return Key(h.Sum(nil))
}

func (k Key) file() string { return hex.EncodeToString(k[:]) + ".entry" }

func (k Key) checksum(data []byte) []byte {
	h := sha256.New()
	h.Write(k[:])
	h.Write(data)
	return h.Sum(nil)
}

// Get returns the data that was last put under key, if it is still there and intact.
func (c *Cache) Get(key Key) (data []byte, ok bool) {
	root, err := c.open()
	if err != nil {
		return nil, false
	}
	defer root.Close() //nolint:errcheck // nothing is written through it
	name := key.file()
	info, err := root.Lstat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() > c.limit || !private(c.dir, info) {
		return nil, false
	}
	file, err := root.ReadFile(name)
	if err != nil || len(file) < sha256.Size {
		return nil, false
	}
	sum, data := file[:sha256.Size], file[sha256.Size:]
	if !bytes.Equal(sum, key.checksum(data)) {
		return nil, false
	}
	_ = root.Chtimes(name, time.Time{}, time.Now()) // for trim; a read-only cache still serves
	return data, true
}

// Put stores what produce returns under key. It calls produce only once it has a
// file to write to, so that a cache that cannot be written does not add to the work.
func (c *Cache) Put(key Key, produce func() ([]byte, error)) {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return
	}
	root, err := c.open()
	if err != nil {
		return
	}
	defer root.Close() //nolint:errcheck // nothing is written through it
	draft := key.file() + "." + rand.Text()
	f, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return
	}
	err = errors.Join(c.fill(f, key, produce), f.Close())
	if err == nil {
		err = root.Rename(draft, key.file())
	}
	if err != nil {
		_ = root.Remove(draft) // or else trim does, in time
	}
	trim(root, c.limit)
}

func (c *Cache) fill(f *os.File, key Key, produce func() ([]byte, error)) error {
	data, err := produce()
	if err != nil {
		return err
	}
	if int64(sha256.Size+len(data)) > c.limit {
		return errors.New("larger than the cache")
	}
	_, err = f.Write(append(key.checksum(data), data...))
	return err
}

// open returns the folder if it is private. The check and all later use go through
// one handle, so whoever can write to a parent gains nothing by swapping the folder.
func (c *Cache) open() (*os.Root, error) {
	root, err := os.OpenRoot(c.dir)
	if err != nil {
		return nil, err
	}
	if info, err := root.Stat("."); err != nil || !private(c.dir, info) {
		return nil, errors.Join(fs.ErrPermission, err, root.Close())
	}
	return root, nil
}
