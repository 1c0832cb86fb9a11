// Package icon reads a game's icon as it was made for Windows, and writes it for Linux and macOS.
package icon

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/adler32"
	"hash/crc32"
	"image"
	"image/color"
	"image/png"

	"github.com/fopack/fopack/internal/deflate"
)

const (
	pngMagic = "\x89PNG\r\n\x1a\n"
	maxSide  = 4096
)

// Decode reads a PNG, or the largest picture of an ICO.
func Decode(data []byte) (image.Image, error) {
	if bytes.HasPrefix(data, []byte(icoMagic)) {
		return decodeICO(data)
	}
	if !bytes.HasPrefix(data, []byte(pngMagic)) {
		return nil, errors.New("is neither an ICO nor a PNG")
	}
	return decodePNG(data)
}

func decodePNG(data []byte) (image.Image, error) {
	if size, err := png.DecodeConfig(bytes.NewReader(data)); err == nil && max(size.Width, size.Height) > maxSide {
		return nil, fmt.Errorf("is more than %d pixels wide or high", maxSide)
	}
	picture, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("is damaged: %w", err)
	}
	return picture, nil
}

// Generic is the icon of a game that has none: a triangle on a disc.
func Generic() image.Image {
	const side, middle = 1024, 512
	picture := image.NewNRGBA(image.Rect(0, 0, side, side))
	for y := range side {
		for x := range side {
			dx, dy := x-middle, max(y-middle, middle-y)
			if dx > -130 && 7*dy < 4*(250-dx) {
				picture.SetNRGBA(x, y, color.NRGBA{0xe8, 0xd8, 0x90, 0xff})
			} else if dx*dx+dy*dy < 440*440 {
				picture.SetNRGBA(x, y, color.NRGBA{0x2f, 0x3e, 0x34, 0xff})
			}
		}
	}
	return picture
}

// PNG draws a picture into the middle of a square. It uses whole numbers and the pinned compressor, so the bytes are the same everywhere.
func PNG(picture image.Image, side int) []byte {
	bounds := picture.Bounds()
	whole := max(bounds.Dx(), bounds.Dy())
	corner := bounds.Min.Sub(image.Pt((whole-bounds.Dx())/2, (whole-bounds.Dy())/2))
	span := func(i int) (from, to int) { return i * whole / side, max((i+1)*whole/side, i*whole/side+1) }
	var rows []byte
	for y := range side {
		rows = append(rows, 0) // no filter
		for x := range side {
			left, right := span(x)
			top, bottom := span(y)
			rows = append(rows, average(picture, image.Rect(left, top, right, bottom).Add(corner))...)
		}
	}
	order := binary.BigEndian
	file := []byte(pngMagic)
	chunk := func(kind string, data []byte) {
		named := append([]byte(kind), data...)
		file = order.AppendUint32(append(order.AppendUint32(file, uint32(len(data))), named...), crc32.ChecksumIEEE(named))
	}
	const depth, rgba, level = 8, 6, 6
	chunk("IHDR", append(order.AppendUint32(order.AppendUint32(nil, uint32(side)), uint32(side)), depth, rgba, 0, 0, 0))
	chunk("IDAT", order.AppendUint32(deflate.Append([]byte{0x78, 0x9c}, rows, level, true), adler32.Checksum(rows)))
	chunk("IEND", nil)
	return file
}

// average counts what lies outside the picture as clear.
func average(picture image.Image, box image.Rectangle) []byte {
	var r, g, b, a uint64
	inside := box.Intersect(picture.Bounds())
	for y := inside.Min.Y; y < inside.Max.Y; y++ {
		for x := inside.Min.X; x < inside.Max.X; x++ {
			pr, pg, pb, pa := picture.At(x, y).RGBA()
			r, g, b, a = r+uint64(pr), g+uint64(pg), b+uint64(pb), a+uint64(pa)
		}
	}
	if a == 0 {
		return make([]byte, 4)
	}
	straight := func(sum uint64) byte { return byte((sum*255 + a/2) / a) }
	return []byte{straight(r), straight(g), straight(b), byte(a / uint64(box.Dx()*box.Dy()) >> 8)}
}

// ICNS is a picture as an icon file of macOS. The largest size is left out unless the picture has the pixels for it.
func ICNS(picture image.Image) []byte {
	var entries []byte
	add := func(kind string, side int) {
		data := PNG(picture, side)
		entries = append(binary.BigEndian.AppendUint32(append(entries, kind...), uint32(8+len(data))), data...)
	}
	add("ic07", 128)
	add("ic08", 256)
	if picture.Bounds().Dx() >= 512 {
		add("ic09", 512)
	}
	return append(binary.BigEndian.AppendUint32([]byte("icns"), uint32(8+len(entries))), entries...)
}
