package diskcache

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newCache(t *testing.T, limit int64) *Cache {
	return &Cache{dir: filepath.Join(t.TempDir(), "not", "yet", "made"), limit: limit}
}

func put(c *Cache, key, data string) {
	c.Put(KeyOf(key), func() ([]byte, error) { return []byte(data), nil })
}

func has(c *Cache, key string) bool {
	_, ok := c.Get(KeyOf(key))
	return ok
}

func pathOf(c *Cache, key string) string { return filepath.Join(c.dir, KeyOf(key).file()) }

func files(t *testing.T, c *Cache) int {
	t.Helper()
	listing, err := os.ReadDir(c.dir)
	check(t, err)
	return len(listing)
}

// refuses checks that c does not even ask for data.
func refuses(t *testing.T, c *Cache) {
	t.Helper()
	c.Put(KeyOf("new"), func() ([]byte, error) {
		t.Error("data was produced for a cache that cannot keep it")
		return nil, nil
	})
	if has(c, "new") {
		t.Error("an entry was stored")
	}
}

func TestGetReturnsWhatWasPutLast(t *testing.T) {
	c := newCache(t, 1000)
	if has(c, "k") {
		t.Error("a missing folder has an entry")
	}
	for _, want := range []string{"first", "", "third"} {
		put(c, "k", want)
		if got, ok := c.Get(KeyOf("k")); !ok || string(got) != want {
			t.Errorf("got %q, %v, want %q", got, ok, want)
		}
	}
}

func TestAKeyKnowsWhereItsPartsEnd(t *testing.T) {
	if KeyOf("ab", "c") == KeyOf("a", "bc") || KeyOf("a") == KeyOf("a", "") {
		t.Error("different parts have one key")
	}
}

func TestTheVariableMovesTheCacheOrTurnsItOff(t *testing.T) {
	base, err := os.UserCacheDir()
	if err != nil {
		t.Skip(err)
	}
	moved := t.TempDir()
	for value, want := range map[string]string{
		"": filepath.Join(base, "sluice", "x"), moved: filepath.Join(moved, "x"), "off": "", "0": "",
	} {
		t.Setenv(Variable, value)
		var got string
		if c := Named("x"); c != nil {
			got = c.dir
		}
		if got != want {
			t.Errorf("with %q the folder is %q, want %q", value, got, want)
		}
	}
}

func TestADamagedEntryIsAMissUntilItIsPutAgain(t *testing.T) {
	c := newCache(t, 1000)
	put(c, "k", "data")
	put(c, "other", "data")
	good, err := os.ReadFile(pathOf(c, "k"))
	check(t, err)
	foreign, err := os.ReadFile(pathOf(c, "other"))
	check(t, err)
	damaged := [][]byte{foreign, append(slices.Clone(good), 0)}
	for i := range good {
		flipped := slices.Clone(good)
		flipped[i] ^= 1 << (i % 8)
		damaged = append(damaged, flipped, good[:i])
	}
	for _, file := range damaged {
		check(t, os.WriteFile(pathOf(c, "k"), file, 0o600))
		if has(c, "k") {
			t.Fatalf("%x passes for %x", file, good)
		}
		if put(c, "k", "data"); !has(c, "k") {
			t.Fatalf("%x was not replaced", file)
		}
	}
}

func TestAPutThatFailsLeavesTheCacheAsItWas(t *testing.T) {
	c := newCache(t, 100)
	put(c, "k", "data")
	c.Put(KeyOf("k"), func() ([]byte, error) { return nil, errors.New("no data") })
	put(c, "k", strings.Repeat("x", 100))
	if got, _ := c.Get(KeyOf("k")); string(got) != "data" || files(t, c) != 1 {
		t.Errorf("got %q, and %d files", got, files(t, c))
	}
}

func TestAFileInPlaceOfTheFolderIsLeftAlone(t *testing.T) {
	c := &Cache{dir: filepath.Join(t.TempDir(), "file"), limit: 1000}
	check(t, os.WriteFile(c.dir, nil, 0o600))
	refuses(t, c)
}

func TestAReadOnlyCacheStillServes(t *testing.T) {
	if os.Geteuid() <= 0 {
		t.Skip("modes do not bind this user")
	}
	c := newCache(t, 1000)
	put(c, "k", "data")
	check(t, os.Chmod(c.dir, 0o500))
	defer func() { check(t, os.Chmod(c.dir, 0o700)) }()
	if refuses(t, c); !has(c, "k") {
		t.Error("the entry is not found")
	}
}

func TestWhatOthersCanWriteIsNotTrusted(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs modes")
	}
	changes := map[string]func(path string) error{
		"group":    func(path string) error { return os.Chmod(path, 0o770) },
		"everyone": func(path string) error { return os.Chmod(path, 0o707) },
	}
	if os.Geteuid() == 0 {
		changes["another owner"] = func(path string) error { return os.Chown(path, 1, 1) }
	}
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			c := newCache(t, 1000)
			put(c, "a", "data")
			put(c, "b", "data")
			check(t, change(pathOf(c, "a")))
			if has(c, "a") || !has(c, "b") {
				t.Error("want a miss for the exposed file alone")
			}
			check(t, change(c.dir))
			if refuses(t, c); has(c, "b") {
				t.Error("an entry was read from an exposed folder")
			}
		})
	}
}

func TestWhatWasUsedLongestAgoMakesRoom(t *testing.T) {
	c := newCache(t, 4*(sha256.Size+1))
	for _, key := range []string{"a", "b", "c"} {
		put(c, key, "x")
	}
	notes, draft := filepath.Join(c.dir, "notes.txt"), pathOf(c, "d")+".KILLED"
	check(t, os.WriteFile(notes, make([]byte, 1000), 0o600))
	check(t, os.WriteFile(draft, make([]byte, sha256.Size+1), 0o600))
	for i, path := range []string{notes, draft, pathOf(c, "a"), pathOf(c, "b"), pathOf(c, "c")} {
		check(t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Duration(i-10)*time.Hour)))
	}
	has(c, "a")
	put(c, "d", "x")
	put(c, "e", "x")
	for path, want := range map[string]bool{
		notes: true, draft: false, pathOf(c, "a"): true, pathOf(c, "b"): false, pathOf(c, "c"): true, pathOf(c, "e"): true,
	} {
		if _, err := os.Stat(path); (err == nil) != want {
			t.Errorf("%s: kept is %v, want %v", path, err == nil, want)
		}
	}
}

func TestTheNumberOfEntriesIsBounded(t *testing.T) {
	c := newCache(t, defaultLimit)
	check(t, os.MkdirAll(c.dir, 0o700))
	for i := range maxFiles {
		check(t, os.WriteFile(pathOf(c, strconv.Itoa(i)), nil, 0o600))
	}
	if put(c, "k", "data"); files(t, c) != maxFiles {
		t.Errorf("%d files, want %d", files(t, c), maxFiles)
	}
}

// Every process replaces the entry over and over, and must always find a whole one.
func TestProcessesShareACache(t *testing.T) {
	const child = "SLUICE_TEST_CHILD"
	if letter := os.Getenv(child); letter != "" {
		c := Named("shared")
		for range 100 {
			put(c, "k", strings.Repeat(letter, 1<<16))
			if data, ok := c.Get(KeyOf("k")); !ok || bytes.Count(data, data[:1]) != 1<<16 {
				t.Fatal("the entry is missing or mixed")
			}
		}
		return
	}
	t.Setenv(Variable, t.TempDir())
	var processes errgroup.Group
	for _, letter := range []string{"a", "b", "c", "d"} {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), child+"="+letter)
		processes.Go(func() error {
			if out, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("%w\n%s", err, out)
			}
			return nil
		})
	}
	check(t, processes.Wait())
	if n := files(t, Named("shared")); n != 1 {
		t.Errorf("%d files are left, want 1", n)
	}
}
