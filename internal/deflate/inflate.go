package deflate

import (
	"encoding/binary"
	"errors"
	"io"
	"sync"
)

// Every pack that is written or taken from the cache is decoded once more, which with a streaming decoder takes
// as long as compressing it. Here both ends are in memory. It accepts exactly the streams that zlib does.

// ErrSize says that a stream holds more or fewer bytes than it should.
var ErrSize = errors.New("the decoded size is not the stated one")

var errCorrupt = errors.New("corrupt deflate data")

// A meaning is what a code word stands for: a value or its base, flags, the word's length, and that with its extra bits.
type meaning uint32

const (
	isLiteral meaning = 1 << 15
	isRange   meaning = 1 << 14
	isEnd     meaning = 1 << 7
)

func rangeFrom(base, extraBits int) meaning { return meaning(base<<16|extraBits) | isRange }

func (m meaning) bits() uint { return uint(m & 63) }

// value takes the bits that start with the code word.
func (m meaning) value(held uint64) int {
	return int(m>>16) + int(held&lowBits[m&63]>>(m>>8&63))
}

var lowBits = func() (masks [64]uint64) {
	for count := range masks {
		masks[count] = 1<<count - 1
	}
	return masks
}()

var literalMeanings, distanceMeanings, headerMeanings = func() (literals [maxSymbols]meaning, distances [32]meaning, header [headerSymbols]meaning) {
	for value := range 256 {
		literals[value] = meaning(value)<<16 | isLiteral
	}
	literals[endOfBlock] = isEnd
	for length := maxMatch; length >= minMatch; length-- {
		symbol, extraBits := lengthSymbol(length)
		literals[symbol] = rangeFrom(length, extraBits)
	}
	for symbol, base := 0, 1; symbol < distanceSymbols; symbol++ {
		distances[symbol], base = rangeFrom(base, distanceExtraBits(symbol)), base+1<<distanceExtraBits(symbol)
	}
	// The value of a header's symbol is the count of its run, and the symbol itself is in the top byte.
	for symbol := range header {
		count := max(1, [headerSymbols]int{repeatLast: shortestRun, fewZeros: shortestRun, manyZeros: longestFew + 1}[symbol])
		header[symbol] = rangeFrom(symbol<<8|count, int(headerExtraBits[symbol]))
	}
	return literals, distances, header
}()

const tableBits = 11

// A table finds a short code word in one step, and a longer one by its length.
type table struct {
	short    [1 << tableBits]meaning
	mask     uint64
	ofLength [maxCodeBits + 1]uint16
	sorted   [512]meaning // by length, then by symbol
}

// fill reports whether the code is complete. mayBeSingle also admits one word of one bit, or none.
func (t *table) fill(c code, meanings []meaning, mayBeSingle bool) bool {
	t.ofLength = [len(t.ofLength)]uint16{}
	longest, kraft := 0, 0
	for _, s := range c {
		t.ofLength[s.length()]++
		longest, kraft = max(longest, s.length()), kraft+1<<maxCodeBits>>s.length()
	}
	if kraft > 1<<maxCodeBits || kraft < 1<<maxCodeBits && (!mayBeSingle || longest > 1) {
		return false
	}
	var next [maxCodeBits + 1]uint16
	for length, at := 1, uint16(0); length <= maxCodeBits; length++ {
		next[length], at = at, at+t.ofLength[length]
	}
	for _, s := range c {
		t.sorted[next[s.length()]&511] = meanings[s.symbol()] + meaning(s.length())*0x101
		next[s.length()]++
	}
	// The table doubles with each length, so every shorter word is in place already.
	t.short[0], t.short[1], t.mask = 0, 0, 1<<min(longest, tableBits)-1
	size, place := 2, 0 // that of the next word, in a table that is not reversed
	for _, m := range t.sorted[:next[tableBits]] {
		length := m >> 8 & maxCodeBits
		for ; size < 1<<length; size *= 2 {
			copy(t.short[size:], t.short[:size])
		}
		t.short[reversedPlaces[place&lastSlot]&lastSlot], place = m, place+1<<tableBits>>length
	}
	for ; size <= int(t.mask); size *= 2 {
		copy(t.short[size:], t.short[:size])
	}
	return true
}

const lastSlot = 1<<tableBits - 1

var reversedPlaces = func() (places [1 << tableBits]uint16) {
	for place := range places {
		places[place] = reversed(uint16(place), tableBits)
	}
	return places
}()

// lookUp returns 0 for a long word.
func (t *table) lookUp(held uint64) meaning { return t.short[held&t.mask] }

// long returns 0 if no word starts the bits.
func (t *table) long(held uint64) meaning {
	for length, word, first, at := 1, 0, 0, 0; length <= maxCodeBits; length, held = length+1, held>>1 {
		count := int(t.ofLength[length])
		if word |= int(held & 1); word-first < count {
			return t.sorted[at+word-first]
		}
		at, first, word = at+count, (first+count)<<1, word<<1
	}
	return 0
}

var fixedTables = sync.OnceValue(func() *tables {
	fixed := new(tables)
	fixed.literals.fill(fixedCodes.literals, literalMeanings[:], false)
	fixed.distances.fill(fixedCodes.distances, distanceMeanings[:], false)
	return fixed
})

type tables struct{ literals, distances table }

type decoder struct {
	src   []byte
	next  int      // in src; past its end, zeros are read
	tail  [16]byte // the last eight bytes of src, and zeros
	held  uint64
	count uint

	own    tables
	listed [512]coded
	room   [16 << 10]byte // spares the check of a small file the lock on the shared buffers
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// Inflate decodes the raw deflate stream at the start of src, which must fill
// dst exactly. It returns the bytes that follow the stream.
func Inflate(dst, src []byte) (rest []byte, err error) {
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	return d.inflate(dst, src, true)
}

// inflate takes final as Append does. A chunk that is not final must end between two blocks and on a byte,
// or it would change the meaning of the next.
func (d *decoder) inflate(dst, src []byte, final bool) (rest []byte, err error) {
	defer func() { d.src = nil }()
	d.src, d.next, d.held, d.count = src, 0, 0, 0
	d.tail = [len(d.tail)]byte{}
	copy(d.tail[max(0, 8-len(src)):], src[max(0, len(src)-8):])
	at := 0
	for ended := false; !ended && err == nil; {
		if !final && d.used() == len(src) && d.count%8 == 0 {
			break
		}
		ended = d.read(1) == 1
		switch kind := d.read(2); {
		case ended && !final:
			err = errCorrupt
		case kind == storedBlock:
			at, err = d.stored(dst, at)
		case kind == fixedBlock:
			at, err = d.steps(dst, at, fixedTables())
		case kind == dynamicBlock && d.readCodes():
			at, err = d.steps(dst, at, &d.own)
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

// refilled brings the bits that are held to at least 56.
func (d *decoder) refilled(next int, held uint64, count uint) (int, uint64, uint) {
	var from []byte
	if next+8 <= len(d.src) {
		from = d.src[next : next+8]
	} else {
		from = d.tail[min(next+8-len(d.src), 8):][:8]
	}
	return next + int(count>>3^7), held | binary.LittleEndian.Uint64(from)<<(count&63), count | 56
}

func (d *decoder) read(count uint) uint64 {
	d.next, d.held, d.count = d.refilled(d.next, d.held, d.count)
	value := d.held & lowBits[count&63]
	d.held, d.count = d.held>>(count&63), d.count-count
	return value
}

func (d *decoder) stored(dst []byte, at int) (int, error) {
	d.read(d.count % 8)
	size, check := int(d.read(16)), int(d.read(16))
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

func (d *decoder) readCodes() bool {
	sizes := int(d.read(14))
	literals, distances, listed := sizes&31+endOfBlock+1, sizes>>5&31+1, sizes>>10+4
	if literals > literalSymbols || distances > distanceSymbols || !d.readHeaderCode(listed) {
		return false
	}
	all, whole := d.readLengths(literals + distances)
	split := len(all)
	for ; split > 0 && all[split-1].symbol() >= literals; split-- {
		all[split-1] -= codedAs(literals, 0)
	}
	end := split - 1
	for end >= 0 && all[end].symbol() > endOfBlock {
		end--
	}
	return whole && end >= 0 && all[end].symbol() == endOfBlock &&
		d.own.literals.fill(all[:split], literalMeanings[:], true) && d.own.distances.fill(all[split:], distanceMeanings[:], true)
}

// readHeaderCode fills the table of distances, which is free until the lengths are known.
func (d *decoder) readHeaderCode(listed int) bool {
	packed := d.read(12)
	packed |= d.read(uint(3*listed-12)) << 12
	var lengths [headerSymbols]uint8
	for _, symbol := range codeLengthOrder {
		lengths[symbol], packed = uint8(packed&7), packed>>3
	}
	n := 0
	for symbol, length := range lengths {
		d.listed[n&511] = codedAs(symbol, int(length))
		n += oneIf(length != 0)
	}
	return d.own.distances.fill(d.listed[:n], headerMeanings[:], false)
}

// readLengths returns both codes as one, and whether its runs are whole.
func (d *decoder) readLengths(total int) (_ code, whole bool) {
	in, next, held, count := &d.own.distances, d.next, d.held, d.count
	at, n, length := 0, 0, 0
	for at < total {
		next, held, count = d.refilled(next, held, count)
		m := in.lookUp(held)
		symbol, run := int(m>>24), m.value(held)&255
		held, count = held>>m.bits(), count-m.bits()
		if symbol != repeatLast {
			length = symbol * oneIf(symbol < repeatLast)
			d.listed[n&511] = codedAs(at, length)
			at, n = at+run, n+oneIf(length != 0)
			continue
		}
		if at == 0 {
			return nil, false
		}
		for end := at + run; at < end; at++ {
			d.listed[n] = codedAs(at, length)
			n += oneIf(length != 0)
		}
	}
	d.next, d.held, d.count = next, held, count
	return d.listed[:n], at == total
}

// steps decodes a block's literals and matches. Each turn writes a byte or ends, so the size of dst bounds the work.
func (d *decoder) steps(dst []byte, at int, in *tables) (_ int, err error) {
	dst = dst[:len(dst):len(dst)]
	next, held, count := d.refilled(d.next, d.held, d.count)
	m := in.literals.lookUp(held)
	for {
		// m is looked up before the refill, with the bits that a match leaves: of 64, it takes at most 48.
		next, held, count = d.refilled(next, held, count)
		if m&isLiteral != 0 {
			if uint(at) >= uint(len(dst)) {
				err = ErrSize
				break
			}
			dst[at], at = byte(m>>16), at+1
			held, count = held>>m.bits(), count-m.bits()
			if m = in.literals.lookUp(held); m&isLiteral != 0 && uint(at) < uint(len(dst)) {
				dst[at], at = byte(m>>16), at+1
				held, count = held>>m.bits(), count-m.bits()
				m = in.literals.lookUp(held)
			}
			continue
		}
		if m&isRange == 0 {
			if m == 0 {
				if m = in.literals.long(held); m != 0 {
					continue
				}
			}
			if held, count = held>>m.bits(), count-m.bits(); m&isEnd == 0 {
				err = errCorrupt
			}
			break
		}
		length := m.value(held)
		held, count = held>>m.bits(), count-m.bits()
		if m = in.distances.lookUp(held); m&isRange == 0 {
			if m = in.distances.long(held); m&isRange == 0 {
				err = errCorrupt
				break
			}
		}
		distance := m.value(held)
		held, count = held>>m.bits(), count-m.bits()
		m = in.literals.lookUp(held)
		from, end := at-distance, at+length
		if from < 0 {
			err = errCorrupt
			break
		}
		if end > len(dst) {
			err = ErrSize
			break
		}
		switch {
		case end+16 <= len(dst) && distance >= min(length, 16):
			for {
				*(*[16]byte)(dst[at : at+16]) = *(*[16]byte)(dst[from : from+16])
				if at, from = at+16, from+16; at >= end {
					break
				}
			}
		case end+16 <= len(dst) && distance&(distance-1) == 0: // a run of one byte or pixel
			word := binary.LittleEndian.Uint64(dst[from:from+8]) << ((64 - 8*distance) & 63) >> ((64 - 8*distance) & 63) * repeaters[distance&7]
			for ; at < end; at += 16 {
				room := dst[at : at+16]
				binary.LittleEndian.PutUint64(room, word)
				binary.LittleEndian.PutUint64(room[8:], word)
			}
		default:
			for at < end { // what overlaps doubles with each copy
				at += copy(dst[at:end], dst[from:at])
			}
		}
		at = end
	}
	d.next, d.held, d.count = next, held, count
	return at, err
}

// repeaters fill a word with copies of its lowest 8, 1, 2 or 4 bytes.
var repeaters = [8]uint64{0: 1, 1: 0x0101010101010101, 2: 0x0001000100010001, 4: 0x0000000100000001}
