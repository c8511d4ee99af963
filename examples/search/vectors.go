package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"

	"github.com/edsrzf/mmap-go"
)

// Within these limits the square of a distance fits a float32.
const (
	maxDimensions = 1 << 16
	maxMagnitude  = 1e15
)

// vectors is the contents of an fvecs file. Each record is an int32 length and that many float32, little-endian.
type vectors struct {
	bytes      []byte
	dimensions int
}

func (v vectors) recordSize() int { return 4 * (v.dimensions + 1) }
func (v vectors) count() int      { return len(v.bytes) / v.recordSize() }

// mapVectors maps a file for reading. Its memory may be used until unmap is called.
func mapVectors(path string) (v vectors, unmap func() error, err error) {
	file, err := os.Open(path)
	if err != nil {
		return v, nil, err
	}
	defer func() { _ = file.Close() }()
	switch info, err := file.Stat(); {
	case err != nil:
		return v, nil, err
	case !info.Mode().IsRegular():
		return v, nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() < 4:
		return v, nil, fmt.Errorf("%s is empty or truncated: it has %d bytes", path, info.Size())
	}
	mapped, err := mmap.Map(file, mmap.RDONLY, 0)
	if err != nil {
		return v, nil, fmt.Errorf("mapping %s: %w", path, err)
	}
	v = vectors{mapped, int(int32(binary.LittleEndian.Uint32(mapped)))}
	if err := v.check(); err != nil {
		return v, nil, errors.Join(fmt.Errorf("%s %w", path, err), mapped.Unmap())
	}
	return v, mapped.Unmap, nil
}

// check reads all the records, and says what is wrong with the first that is bad.
func (v vectors) check() error {
	if v.dimensions < 1 || v.dimensions > maxDimensions {
		return fmt.Errorf("is no fvecs file: its first vector has a length of %d, which is not from 1 to %d", v.dimensions, maxDimensions)
	}
	size := v.recordSize()
	for id, rest := 0, v.bytes; len(rest) > 0; id, rest = id+1, rest[size:] {
		if len(rest) >= 4 && binary.LittleEndian.Uint32(rest) != uint32(v.dimensions) {
			return fmt.Errorf("has vectors of different lengths: vector %d has %d, and the first has %d", id, int32(binary.LittleEndian.Uint32(rest)), v.dimensions)
		}
		if len(rest) < size {
			return fmt.Errorf("is truncated: vector %d has %d of its %d bytes", id, len(rest), size)
		}
		for at := 4; at < size; at += 4 {
			if x := math.Float32frombits(binary.LittleEndian.Uint32(rest[at:])); !inRange(float64(x)) {
				return fmt.Errorf("has the number %v in vector %d, and each must be from %g to %g", x, id, -maxMagnitude, maxMagnitude)
			}
		}
	}
	return nil
}

func inRange(x float64) bool { return math.Abs(x) <= maxMagnitude }

// makeVectors returns numbers from 0 up to 1, the same ones each time.
func makeVectors(count, dimensions int) vectors {
	v, random := vectors{dimensions: dimensions}, rand.New(rand.NewPCG(1, 2))
	v.bytes = make([]byte, 0, count*v.recordSize())
	for range count {
		v.bytes = binary.LittleEndian.AppendUint32(v.bytes, uint32(dimensions))
		for range dimensions {
			v.bytes = binary.LittleEndian.AppendUint32(v.bytes, math.Float32bits(random.Float32()))
		}
	}
	return v
}
