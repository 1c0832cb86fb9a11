package head

import "math/bits"

// width is the number of bits in an index into count things.
func width(count int) int { return bits.Len(uint(max(count, 1) - 1)) }

// A bitWriter packs fields from the high bit of each byte down.
type bitWriter struct {
	data  []byte
	count int
}

func (w *bitWriter) flag(set bool) bool {
	if w.count%8 == 0 {
		w.data = append(w.data, 0)
	}
	if set {
		w.data[w.count/8] |= 0x80 >> (w.count % 8)
	}
	w.count++
	return set
}

func (w *bitWriter) fixed(value uint64, width int) {
	for i := width - 1; i >= 0; i-- {
		w.flag(value>>i&1 != 0)
	}
}

// number writes Elias's gamma code of value+1, so that 0 takes one bit.
func (w *bitWriter) number(value uint64) {
	n := bits.Len64(value + 1)
	w.fixed(0, n-1)
	w.fixed(value+1, n)
}

func (w *bitWriter) signed(value int64) { w.number(zigzag(value)) }

func zigzag(value int64) uint64 { return uint64(value<<1 ^ value>>63) }

// rice writes value>>k in unary and then the low k bits.
func (w *bitWriter) rice(value uint64, k int) {
	for range value >> k {
		w.flag(false)
	}
	w.flag(true)
	w.fixed(value, k)
}

// A bitReader undoes a bitWriter. After a fault it sets bad and yields values that end every loop.
type bitReader struct {
	data  []byte
	count int
	bad   bool
}

func (r *bitReader) flag() bool {
	if r.bad = r.bad || r.count/8 >= len(r.data); r.bad {
		return true
	}
	r.count++
	return r.data[(r.count-1)/8]&(0x80>>((r.count-1)%8)) != 0
}

func (r *bitReader) fixed(width int) (value uint64) {
	for range width {
		value <<= 1
		if r.flag() {
			value |= 1
		}
	}
	return value
}

func (r *bitReader) unary() (zeros uint64) {
	for !r.flag() {
		zeros++
	}
	return zeros
}

func (r *bitReader) number() uint64 {
	n := r.unary()
	if n > 61 {
		r.bad = true
		return 0
	}
	return 1<<n | r.fixed(int(n)) - 1
}

func (r *bitReader) signed() int64 {
	value := r.number()
	return int64(value>>1) ^ -int64(value&1)
}

func (r *bitReader) rice(k int) uint64 { return r.unary()<<k | r.fixed(k) }

// upTo checks a value that has been read against its largest legal value.
func (r *bitReader) upTo(limit int, value uint64) int {
	if r.bad = r.bad || limit < 0 || value > uint64(limit); r.bad {
		return 0
	}
	return int(value)
}
