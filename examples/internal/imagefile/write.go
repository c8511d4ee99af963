package imagefile

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"os"
	"path/filepath"
)

// Write saves m as a PNG file. The file appears whole or not at all: if Write
// fails, or ctx ends first, what was at path stays and nothing else is left. A
// program that cancels ctx on an interrupt must let Write return before it exits.
// Errors name the file.
func Write(ctx context.Context, path string, m image.Image) error {
	// Encoding in memory keeps the temporary file's life as short as can be.
	var encoded bytes.Buffer
	encoder := png.Encoder{CompressionLevel: png.BestSpeed}
	err := encoder.Encode(writer{ctx, &encoded}, m)
	if err == nil {
		err = replace(path, encoded.Bytes())
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", path, bare(err))
	}
	return nil
}

// replace puts data at path by renaming a new file over it. It follows a link,
// and gives the new file no permission that the old one lacked.
func replace(path string, data []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	perm := os.FileMode(0o666)
	if info, err := os.Stat(path); err == nil {
		if err := regular(info); err != nil {
			return err
		}
		perm = info.Mode().Perm()
	}
	temp := filepath.Join(filepath.Dir(path), "."+rand.Text()+".tmp")
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp))
	}
	return nil
}

// A writer fails once its context has ended.
type writer struct {
	ctx context.Context
	io.Writer
}

func (w writer) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.Writer.Write(p)
}
