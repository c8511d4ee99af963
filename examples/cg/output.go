package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// checkOutput finds out, before the work is done, whether its result can be saved.
func checkOutput(out, in string) error {
	if out == "" {
		return nil
	}
	if info, err := os.Stat(out); err == nil {
		switch input, err := os.Stat(in); {
		case info.IsDir():
			return fmt.Errorf("cannot write %s: it is a directory", out)
		case err == nil && os.SameFile(info, input):
			return fmt.Errorf("cannot write %s: it is the matrix itself", out)
		case !info.Mode().IsRegular():
			return nil
		}
	}
	f, err := createBeside(resolve(out))
	if err != nil {
		return err
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}

// writeFile replaces a file with what write writes: wholly, or not at all.
func writeFile(ctx context.Context, name string, write func(io.Writer) error) error {
	old, missing := os.Stat(name)
	if missing == nil && !old.Mode().IsRegular() {
		// A pipe or a terminal cannot be replaced, and has nothing to lose.
		f, err := os.OpenFile(name, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(f), f.Close())
	}
	name = resolve(name)
	f, err := createBeside(name)
	if err != nil {
		return err
	}
	if missing == nil {
		err = f.Chmod(old.Mode().Perm())
	}
	if err = errors.Join(err, write(f), f.Sync(), f.Close(), ctx.Err()); err == nil {
		err = os.Rename(f.Name(), name)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", name, errors.Join(err, os.Remove(f.Name())))
	}
	return nil
}

// resolve follows links, so that their target is replaced and they are kept.
func resolve(name string) string {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		return target
	}
	return name
}

// createBeside creates a temporary file in the directory of name. Unlike that of
// os.CreateTemp, it has the permissions of an ordinary new file.
func createBeside(name string) (*os.File, error) {
	f, err := os.OpenFile(filepath.Join(filepath.Dir(name), ".cg-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot write %s: %w", name, cause.Err)
	}
	return f, err
}
