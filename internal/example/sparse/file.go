package sparse

import (
	"archive/tar"
	"cmp"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
)

// ReadFile reads the matrix in a file, as [Read] does, unless ctx ends first. It unpacks a file
// whose name ends in ".gz" or ".bz2", and a ".tar.gz" of the SuiteSparse collection.
func ReadFile(ctx context.Context, name string) (*Matrix, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	release := func() { _ = f.Close() } // the file is only read, and closing it ends a read
	defer release()
	defer context.AfterFunc(ctx, release)()
	m, err := unpack(f, strings.ToLower(name))
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return m, nil
}

func unpack(r io.Reader, name string) (*Matrix, error) {
	suffix := path.Ext(name)
	inner := strings.TrimSuffix(name, suffix)
	switch suffix {
	case ".gz":
		unpacked, err := gzip.NewReader(r)
		if err != nil {
			return nil, fmt.Errorf("cannot unpack it: %w", err)
		}
		return unpack(unpacked, inner)
	case ".bz2":
		return unpack(bzip2.NewReader(r), inner)
	case ".tar":
		return readArchive(r)
	}
	return Read(r)
}

// readArchive reads NAME/NAME.mtx. The other files of the folder hold right-hand sides and the like.
func readArchive(r io.Reader) (*Matrix, error) {
	for archive := tar.NewReader(r); ; {
		switch h, err := archive.Next(); {
		case errors.Is(err, io.EOF):
			return nil, errors.New("the archive has no NAME/NAME.mtx: unpack it, and give the matrix's file")
		case err != nil:
			return nil, fmt.Errorf("cannot unpack it: %w", err)
		case path.Base(h.Name) == path.Base(path.Dir(h.Name))+".mtx":
			m, err := Read(archive)
			if err == nil {
				_, err = io.Copy(io.Discard, r) // the checksum is at the end
			}
			return m, err
		}
	}
}
