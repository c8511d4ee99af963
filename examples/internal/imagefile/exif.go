package imagefile

import (
	"bytes"
	"encoding/binary"
	"image"
	"io"
)

// orientation returns the Exif orientation of a JPEG file, or 0 if it has none
// that can be read.
func orientation(r io.Reader) int {
	const app1, startOfScan = 0xffe1, 0xffda
	if _, err := io.CopyN(io.Discard, r, 2); err != nil {
		return 0
	}
	for {
		var segment struct{ Marker, Length uint16 }
		if binary.Read(r, binary.BigEndian, &segment) != nil || segment.Marker == startOfScan || segment.Length < 2 {
			return 0
		}
		data := make([]byte, segment.Length-2)
		if _, err := io.ReadFull(r, data); err != nil {
			return 0
		}
		if tiff, ok := bytes.CutPrefix(data, []byte("Exif\x00\x00")); ok && segment.Marker == app1 {
			return orientationTag(tiff)
		}
	}
}

// orientationTag looks for the orientation in the first directory of TIFF data.
func orientationTag(tiff []byte) int {
	const headerSize, entrySize, tag = 8, 12, 0x0112
	if len(tiff) < headerSize {
		return 0
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	offset := uint64(order.Uint32(tiff[4:]))
	if offset+2 > uint64(len(tiff)) {
		return 0
	}
	entries := tiff[offset+2:]
	for n := order.Uint16(tiff[offset:]); n > 0 && len(entries) >= entrySize; n-- {
		if order.Uint16(entries) == tag {
			return int(order.Uint16(entries[8:]))
		}
		entries = entries[entrySize:]
	}
	return 0
}

// upright returns m as it is meant to be seen.
func upright(m *image.NRGBA, orientation int) *image.NRGBA {
	// Each orientation mirrors the stored picture, and may then transpose it.
	type steps struct{ mirrorX, mirrorY, transpose bool }
	s, ok := map[int]steps{
		2: {mirrorX: true},
		3: {mirrorX: true, mirrorY: true},
		4: {mirrorY: true},
		5: {transpose: true},
		6: {mirrorY: true, transpose: true},
		7: {mirrorX: true, mirrorY: true, transpose: true},
		8: {mirrorX: true, transpose: true},
	}[orientation]
	if !ok {
		return m
	}
	width, height := m.Rect.Dx(), m.Rect.Dy()
	bounds := m.Rect
	if s.transpose {
		bounds = image.Rect(0, 0, height, width)
	}
	out := image.NewNRGBA(bounds)
	for y := range height {
		for x := range width {
			u, v := x, y
			if s.mirrorX {
				u = width - 1 - x
			}
			if s.mirrorY {
				v = height - 1 - y
			}
			if s.transpose {
				u, v = v, u
			}
			out.SetNRGBA(u, v, m.NRGBAAt(x, y))
		}
	}
	return out
}
