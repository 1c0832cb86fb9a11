package bytediff

const (
	paletteBits = 20 // of a slot's number
	cellSizes   = 6  // a colour itself, and five ever larger cells around it
	colourSize  = 3  // a pixel less its alpha
)

// A space says which colours are near each other.
type space uint8

const (
	byChannel space = iota
	byChroma        // lighter and darker shades count as nearest, which suits a change of hue or saturation
	spaceCount
)

// A step is what is added to each channel of a colour.
type step [colourSize]byte

// A palette remembers the step that each old colour last took. Both sides learn
// it as they go, so any filter that treats equal colours alike is paid for once
// for each colour, as a small correction of what happened to a similar one.
type palette struct {
	slots []slot // a colour that lands on a taken slot evicts the other
	// tentative makes changes go into undo, so that the encoder can try a file and take it back.
	tentative bool
	undo      []savedSlot
}

type slot struct {
	cell  uint32 // 0 while it is free
	step  step
	saved bool
}

type savedSlot struct {
	index uint32
	slot
}

// cell names the cell of a size that holds the colour of a pixel.
func (s space) cell(pixel []byte, size int) uint32 {
	x, y, z, shift := pixel[0], pixel[1], pixel[2], size
	if s == byChroma && size > 0 {
		x, y, z, shift = x-y, 0, z-y, size-1
		size += cellSizes
	}
	return uint32(size+1)<<24 | uint32(x>>shift)<<16 | uint32(y>>shift)<<8 | uint32(z>>shift)
}

func slotOf(cell uint32) uint32 { return cell * 0x9E3779B1 >> (32 - paletteBits) }

// predict returns the step of the smallest cell that has one, and whether that is the colour itself.
func (p *palette) predict(pixel []byte, in space) (predicted step, known bool) {
	if p.slots == nil {
		p.slots = make([]slot, 1<<paletteBits)
	}
	for size := range cellSizes {
		cell := in.cell(pixel, size)
		if found := &p.slots[slotOf(cell)]; found.cell == cell {
			return found.step, size == 0
		}
	}
	return step{}, false
}

func (p *palette) learn(pixel []byte, in space, taken step) {
	for size := range cellSizes {
		cell := in.cell(pixel, size)
		index := slotOf(cell)
		if p.tentative && !p.slots[index].saved {
			p.undo = append(p.undo, savedSlot{index, p.slots[index]})
		}
		p.slots[index] = slot{cell, taken, p.tentative}
	}
}

// try calls use, and forgets what was learnt meanwhile.
func (p *palette) try(use func()) {
	p.tentative = true
	use()
	for _, saved := range p.undo {
		p.slots[saved.index] = saved.slot
	}
	p.tentative, p.undo = false, p.undo[:0]
}

// subtract fills in the residue of whole pixels, and appends the correction for each new colour to literals.
func (p *palette) subtract(residue, literals, target, old []byte, in space) []byte {
	for at := 0; at < len(target); at += laneCount {
		from, to, rest := old[at:][:laneCount], target[at:][:laneCount], residue[at:][:laneCount]
		predicted, known := p.predict(from, in)
		taken := step{to[0] - from[0], to[1] - from[1], to[2] - from[2]}
		rest[0], rest[1], rest[2], rest[3] = taken[0]-predicted[0], taken[1]-predicted[1], taken[2]-predicted[2], to[3]-from[3]
		if !known {
			literals = append(literals, rest[:colourSize]...)
			clear(rest[:colourSize])
		}
		if !known || taken != predicted {
			p.learn(from, in, taken)
		}
	}
	return literals
}

// add turns a residue into the target, in place.
func (p *palette) add(residue []byte, literals *[]byte, old []byte, in space) error {
	for at := 0; at < len(residue); at += laneCount {
		from, to := old[at:][:laneCount], residue[at:][:laneCount]
		predicted, known := p.predict(from, in)
		taken := predicted.plus(to)
		if !known {
			correction, err := take(literals, colourSize)
			if err != nil {
				return err
			}
			taken = taken.plus(correction)
		}
		if !known || taken != predicted {
			p.learn(from, in, taken)
		}
		to[0], to[1], to[2], to[3] = from[0]+taken[0], from[1]+taken[1], from[2]+taken[2], from[3]+to[3]
	}
	return nil
}

func (s step) plus(other []byte) step { return step{s[0] + other[0], s[1] + other[1], s[2] + other[2]} }
