package deflate

// parseGreedily takes every match that one look into one table finds.
func (e *encoder) parseGreedily(at int) int {
	// A hash of more bytes finds fewer matches, but longer ones. That is faster, and costs text the least.
	var hash uint64 = hash6
	if e.size < 4<<10 {
		hash = hash4
	} else if e.binary {
		hash = hash5
	}
	mask := e.mask
	slot := func(word uint64) *uint16 { return &e.latest[word*hash>>(64-16)&mask] }
	for limit, last := e.stepCount+e.stretch, e.size-minMatch; e.stepCount < limit && at < last; {
		word := e.word(at)
		distance := distanceTo(at, *slot(word))
		*slot(word) = uint16(at)
		if uint32(word^e.word(at-distance)) != 0 {
			e.addLiteral(at)
			at++
			continue
		}
		length := e.clamp(at, e.extend(at, distance))
		e.addMatch(match(length, distance))
		*slot(word >> 8), *slot(word >> 16) = uint16(at+1), uint16(at+2)
		at += length
		word = e.word(at - 2)
		*slot(word), *slot(word >> 8) = uint16(at-2), uint16(at-1)
	}
	return at
}
