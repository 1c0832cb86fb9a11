package icon

import (
	"bytes"
	"encoding/binary"
	"errors"
	"image"
	"image/color"
	"slices"
)

const icoMagic = "\x00\x00\x01\x00"

var errICO = errors.New("is a damaged ICO, or has a kind of bitmap that fopack does not read")

type icoEntry struct {
	Width, Height, Colors, _ uint8
	Planes, Depth            uint16
	Size, Offset             uint32
}

// quality ranks by width, in which 0 stands for 256, and then by depth.
func (e icoEntry) quality() int { return int(e.Width-1)<<16 | int(e.Depth) }

func decodeICO(data []byte) (image.Image, error) {
	const headerSize = 6
	if len(data) < headerSize {
		return nil, errICO
	}
	entries := make([]icoEntry, binary.LittleEndian.Uint16(data[4:]))
	if _, err := binary.Decode(data[headerSize:], binary.LittleEndian, entries); err != nil || len(entries) == 0 {
		return nil, errICO
	}
	best := slices.MaxFunc(entries, func(a, b icoEntry) int { return a.quality() - b.quality() })
	if uint64(best.Offset)+uint64(best.Size) > uint64(len(data)) {
		return nil, errICO
	}
	data = data[best.Offset:][:best.Size]
	if bytes.HasPrefix(data, []byte(pngMagic)) {
		return decodePNG(data)
	}
	return decodeBitmap(data)
}

// decodeBitmap reads a header, a palette, rows of colours from the bottom up, and as many rows of a mask.
func decodeBitmap(data []byte) (image.Image, error) {
	var header struct {
		Size, Width, Height      uint32
		Planes, Depth            uint16
		Compression, _, _, _     uint32
		Colors, ColorsThatMatter uint32
	}
	size, err := binary.Decode(data, binary.LittleEndian, &header)
	if err != nil || int64(header.Size) != int64(size) || header.Compression != 0 || max(header.Width, header.Height, header.Colors) > maxSide ||
		header.Width == 0 || header.Height < 2 || !slices.Contains([]uint16{1, 4, 8, 24, 32}, header.Depth) {
		return nil, errICO
	}
	width, height, depth, colors := int(header.Width), int(header.Height/2), int(header.Depth), int(header.Colors)
	if colors == 0 && depth <= 8 {
		colors = 1 << depth
	}
	stride, maskStride := (width*depth+31)/32*4, (width+31)/32*4
	if len(data) < size+4*colors+height*stride {
		return nil, errICO
	}
	palette, rows := data[size:][:4*colors], data[size+4*colors:]
	rows, mask := rows[:height*stride], rows[height*stride:]
	hasAlpha := false
	for i := 3; depth == 32 && i < len(rows); i += 4 {
		hasAlpha = hasAlpha || rows[i] != 0
	}
	picture := image.NewNRGBA(image.Rect(0, 0, width, height))
	for y := range height {
		for x := range width {
			pixel := rows[y*stride+x*depth/8:]
			if depth <= 8 {
				index := int(pixel[0]) >> (8 - depth - x*depth%8) & (1<<depth - 1)
				if index >= colors {
					return nil, errICO
				}
				pixel = palette[4*index:]
			}
			alpha := uint8(0xff)
			if at := y*maskStride + x/8; hasAlpha {
				alpha = pixel[3]
			} else if at < len(mask) && mask[at]&(0x80>>(x%8)) != 0 {
				alpha = 0
			}
			picture.SetNRGBA(x, height-1-y, color.NRGBA{pixel[2], pixel[1], pixel[0], alpha})
		}
	}
	return picture, nil
}
