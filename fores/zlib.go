package fores

import (
	"encoding/binary"
	"errors"
)

// The zlib framing (RFC 1950) is done here, because a payload's deflate stream
// is made in chunks on several cores.

const (
	zlibHeader      = "\x78\x9c"
	zlibTrailerSize = 4
	zlibFraming     = len(zlibHeader) + zlibTrailerSize
)

// checkZlibHeader accepts what zlib's uncompress accepts: deflate, a window of
// at most 32 KiB and no preset dictionary.
func checkZlibHeader(stream []byte) error {
	const methodDeflate, maxWindow, presetDictionary = 8, 7, 0x20
	if len(stream) < len(zlibHeader) || stream[0]&0x0f != methodDeflate || stream[0]>>4 > maxWindow ||
		binary.BigEndian.Uint16(stream)%31 != 0 {
		return errors.New("not a zlib stream")
	}
	if stream[1]&presetDictionary != 0 {
		return errors.New("the zlib stream needs a preset dictionary")
	}
	return nil
}

// An adler is a running Adler-32, the trailer of a zlib stream.
type adler uint32

const emptyAdler adler = 1

func (sum adler) trailer() []byte { return binary.BigEndian.AppendUint32(nil, uint32(sum)) }

func (sum adler) checkTrailer(rest []byte) error {
	if len(rest) < zlibTrailerSize || adler(binary.BigEndian.Uint32(rest)) != sum {
		return errors.New("the zlib stream's Adler-32 is wrong")
	}
	return nil
}

// add continues the checksum over data, several times as fast as hash/adler32:
// it sums eight bytes at a time in the 16-bit lanes of two words.
func (sum adler) add(data []byte) adler {
	const (
		modulus   = 65521
		block     = 128 // the most that cannot overflow a lane
		lowBytes  = 0x00ff00ff00ff00ff
		lowHalves = 0x0000ffff0000ffff
		// Multiplying by these leaves a weighted sum of the lanes in the top one.
		weighEqually    = 0x0001000100010001
		weighDescending = 0x0003000200010000
	)
	a, b := uint64(sum&0xffff), uint64(sum>>16)
	for ; len(data) >= block; data = data[block:] {
		var even, odd, earlier uint64
		words := (*[block]byte)(data)
		for i := 0; i < block; i += 8 {
			word := binary.LittleEndian.Uint64(words[i:])
			earlier += even + odd
			even += word & lowBytes
			odd += word >> 8 & lowBytes
		}
		earlier = earlier&lowHalves + earlier>>16&lowHalves
		total := (even + odd) * weighEqually >> 48
		withinWords := 2*((even+odd)*weighDescending>>48+total) - odd*weighEqually>>48
		b = (b + block*a + 8*(earlier&0xffffffff+earlier>>32) + withinWords) % modulus
		a = (a + total) % modulus
	}
	for _, c := range data {
		a += uint64(c)
		b += a
	}
	return adler(b%modulus<<16 | a%modulus)
}
