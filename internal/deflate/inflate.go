package deflate

import (
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"sync"
)

// Every pack that is written or taken from the cache is decoded once more, which with a streaming decoder takes
// as long as compressing it. Here both ends are in memory. It accepts exactly the streams that zlib does.

// ErrSize says that a stream holds more or fewer bytes than it should.
var ErrSize = errors.New("the decoded size is not the stated one")

var errCorrupt = errors.New("corrupt deflate data")

// A meaning is what a code stands for: a value or its base, flags, the count of extra bits, and the code's own length.
type meaning uint32

const (
	isLiteral meaning = 1 << 15
	isRange   meaning = 1 << 14
	isEnd     meaning = 1 << 13
)

var literalMeanings, distanceMeanings, headerMeanings = func() (literals [maxSymbols]meaning, distances [32]meaning, header [len(codeLengthOrder)]meaning) {
	for value := range 256 {
		literals[value] = meaning(value)<<16 | isLiteral
	}
	literals[endOfBlock] = isEnd
	for length := maxMatch; length >= minMatch; length-- {
		symbol, extraBits := lengthSymbol(length)
		literals[symbol] = meaning(length<<16|extraBits<<8) | isRange
	}
	for symbol, base := 0, 1; symbol < distanceSymbols; symbol++ {
		distances[symbol], base = meaning(base<<16|distanceExtraBits(symbol)<<8)|isRange, base+1<<distanceExtraBits(symbol)
	}
	copy(header[:], literals[:])
	return literals, distances, header
}()

const tableBits = 11

// A table finds a short code in one step, and a longer one by its length.
type table struct {
	short    [1 << tableBits]meaning
	mask     uint64
	ofLength [maxCodeBits + 1]uint16
	sorted   [maxSymbols]meaning // by length, then by symbol
}

// fill reports whether lengths are a complete code. mayBeSingle also admits one code of one bit, or none.
func (t *table) fill(lengths []uint8, meanings []meaning, mayBeSingle bool) bool {
	t.ofLength = [len(t.ofLength)]uint16{}
	for _, length := range lengths {
		if length != 0 {
			t.ofLength[length&maxCodeBits]++
		}
	}
	var next [maxCodeBits + 2]uint16
	free, longest := 1, 0
	for length := 1; length <= maxCodeBits; length++ {
		if free = 2*free - int(t.ofLength[length]); free < 0 {
			return false
		}
		if next[length+1] = next[length] + t.ofLength[length]; t.ofLength[length] > 0 {
			longest = length
		}
	}
	if free > 0 && (!mayBeSingle || longest > 1) {
		return false
	}
	for symbol, length := range lengths {
		if length != 0 {
			t.sorted[next[length]], next[length] = meanings[symbol]|meaning(length), next[length]+1
		}
	}
	// The table doubles with each length, so every shorter code is in place already.
	t.short[0], t.mask = 0, 0
	for length, code, sorted := 1, uint16(0), t.sorted[:]; length <= min(longest, tableBits); length, code = length+1, code<<1 {
		copy(t.short[t.mask+1:], t.short[:t.mask+1])
		t.mask = t.mask<<1 | 1
		for _, m := range sorted[:t.ofLength[length]] {
			t.short[bits.Reverse16(code)>>(16-length)], code = m, code+1
		}
		sorted = sorted[t.ofLength[length]:]
	}
	return true
}

// long returns 0 if no code starts the bits.
func (t *table) long(held uint64) meaning {
	for length, code, first, at := 1, 0, 0, 0; length <= maxCodeBits; length, held = length+1, held>>1 {
		count := int(t.ofLength[length])
		if code |= int(held & 1); code-first < count {
			return t.sorted[at+code-first]
		}
		at, first, code = at+count, (first+count)<<1, code<<1
	}
	return 0
}

type decoder struct {
	src   []byte
	next  int // in src; past its end, zeros are read
	held  uint64
	count uint

	literals, distances table
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// Inflate decodes the raw deflate stream at the start of src, which must fill
// dst exactly. It returns the bytes that follow the stream.
func Inflate(dst, src []byte) (rest []byte, err error) {
	d := decoders.Get().(*decoder)
	defer func() {
		d.src = nil
		decoders.Put(d)
	}()
	d.src, d.next, d.held, d.count = src, 0, 0, 0
	at := 0
	for final := false; !final && err == nil; {
		final = d.read(1) == 1
		switch kind := d.read(2); {
		case kind == storedBlock:
			at, err = d.stored(dst, at)
		case kind == fixedBlock && d.useFixedCodes(), kind == dynamicBlock && d.readCodes():
			at, err = d.steps(dst, at)
		default:
			err = errCorrupt
		}
		if d.used() > len(src) {
			err = io.ErrUnexpectedEOF
		}
	}
	if err == nil && at < len(dst) {
		err = ErrSize
	}
	if err != nil {
		return nil, err
	}
	return src[d.used():], nil
}

func (d *decoder) used() int { return d.next - int(d.count/8) }

// refill brings the bits that are held to at least 56.
func (d *decoder) refill() {
	for d.held &= 1<<d.count - 1; d.count < 56; d.count, d.next = d.count+8, d.next+1 {
		if d.next < len(d.src) {
			d.held |= uint64(d.src[d.next]) << d.count
		}
	}
}

func (d *decoder) read(count uint) int {
	if d.count < count {
		d.refill()
	}
	value := d.held & (1<<count - 1)
	d.held, d.count = d.held>>count, d.count-count
	return int(value)
}

func (d *decoder) stored(dst []byte, at int) (int, error) {
	d.read(d.count % 8)
	size, check := d.read(16), d.read(16)
	d.next, d.held, d.count = d.used(), 0, 0
	switch {
	case size^check != maxStoredBlock:
		return at, errCorrupt
	case d.next+size > len(d.src):
		return at, io.ErrUnexpectedEOF
	case size > len(dst)-at:
		return at, ErrSize
	}
	d.next += copy(dst[at:at+size], d.src[d.next:])
	return at + size, nil
}

func (d *decoder) useFixedCodes() bool {
	return d.literals.fill(fixedCodes.literals[:], literalMeanings[:], false) &&
		d.distances.fill(append(fixedCodes.distances[:], 5, 5), distanceMeanings[:], false)
}

func (d *decoder) readCodes() bool {
	literals, distances, listed := d.read(5)+endOfBlock+1, d.read(5)+1, d.read(4)+4
	var header [len(codeLengthOrder)]uint8
	for _, symbol := range codeLengthOrder[:listed] {
		header[symbol] = uint8(d.read(3))
	}
	code := &d.distances // which is free until the lengths are known
	if literals > literalSymbols || distances > distanceSymbols || !code.fill(header[:], headerMeanings[:], false) {
		return false
	}
	var room [literalSymbols + distanceSymbols]uint8
	lengths := room[:literals+distances]
	for at := 0; at < len(lengths); {
		if d.count < maxHeaderCodeBits {
			d.refill()
		}
		m := code.short[d.held&code.mask]
		d.read(uint(m & maxCodeBits))
		length, run := uint8(m>>16), 1
		switch {
		case length == 16 && at == 0:
			return false
		case length == 16:
			length, run = lengths[at-1], 3+d.read(2)
		case length == 17:
			length, run = 0, 3+d.read(3)
		case length == 18:
			length, run = 0, 11+d.read(7)
		}
		if run > len(lengths)-at {
			return false
		}
		for end := at + run; at < end; at++ {
			lengths[at] = length
		}
	}
	return lengths[endOfBlock] != 0 &&
		d.literals.fill(lengths[:literals], literalMeanings[:], true) && d.distances.fill(lengths[literals:], distanceMeanings[:], true)
}

// steps decodes a block's literals and matches. Each turn writes a byte or ends, so the size of dst bounds the work.
func (d *decoder) steps(dst []byte, at int) (_ int, err error) {
	const lastSlot = 1<<tableBits - 1
	src, next, held, count, mask := d.src, d.next, d.held, d.count, d.literals.mask&lastSlot
	for {
		if next+8 <= len(src) {
			held |= binary.LittleEndian.Uint64(src[next:]) << (count & 63)
			next, count = next+int(63-count)>>3, count|56
		} else {
			d.next, d.held, d.count = next, held, count
			d.refill()
			next, held, count = d.next, d.held, d.count
		}
		m := d.literals.short[held&mask]
		if m&isLiteral != 0 && uint(at) < uint(len(dst)) {
			for literals := 0; literals < 5 && m&isLiteral != 0 && uint(at) < uint(len(dst)); literals++ {
				dst[at], at = byte(m>>16), at+1
				held, count = held>>(m&63), count-uint(m&63)
				m = d.literals.short[held&mask]
			}
			continue
		}
		if m == 0 {
			m = d.literals.long(held)
		}
		held, count = held>>(m&63), count-uint(m&63)
		if m&isRange == 0 {
			if m&isLiteral != 0 && at < len(dst) {
				dst[at], at = byte(m>>16), at+1
				continue
			}
			if m&isLiteral != 0 {
				err = ErrSize
			} else if m&isEnd == 0 {
				err = errCorrupt
			}
			break
		}
		extra := uint(m >> 8 & 15)
		length := int(m>>16) + int(held&(1<<extra-1))
		held, count = held>>extra, count-extra
		if m = d.distances.short[held&d.distances.mask&lastSlot]; m == 0 {
			m = d.distances.long(held)
		}
		held, extra = held>>(m&63), uint(m>>8&15)
		from := at - int(m>>16) - int(held&(1<<extra-1))
		held, count = held>>extra, count-uint(m&63)-extra
		if m&isRange == 0 || from < 0 {
			err = errCorrupt
			break
		}
		end := at + length
		if end > len(dst) {
			err = ErrSize
			break
		}
		if at-from >= 16 && length <= 16 && at+16 <= len(dst) {
			*(*[16]byte)(dst[at:]), at = *(*[16]byte)(dst[from:]), end
			continue
		}
		for at < end { // what overlaps doubles with each copy
			at += copy(dst[at:end], dst[from:at])
		}
	}
	d.next, d.held, d.count = next, held, count
	return at, err
}
