package fores

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
)

// A Hash is a 64-bit FNV-1a value. As text it is 16 hex digits.
type Hash uint64

const (
	// emptyHash is the hash of no bytes, from which every hash starts.
	emptyHash Hash = 0xcbf29ce484222325
	fnvPrime  Hash = 0x100000001b3
)

// String returns the hash as 16 hex digits.
func (h Hash) String() string { return fmt.Sprintf("%016x", uint64(h)) }

// MarshalText keeps JSON readers from rounding the value.
func (h Hash) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

func hashOf(data []byte) Hash { return emptyHash.add(data) }

// add continues the hash over data. Unlike hash/fnv, the state is a plain value
// that the writer can keep and go back to.
func (h Hash) add(data []byte) Hash {
	// A zero byte only multiplies, so a run of them, like the transparent part of
	// a sprite, takes one step.
	const run, primeToTheRun = 16, 0x4efe15c813151841
	for ; len(data) >= run; data = data[run:] {
		if binary.LittleEndian.Uint64(data)|binary.LittleEndian.Uint64(data[8:]) == 0 {
			h *= primeToTheRun
		} else {
			h = h.addEach(data[:run])
		}
	}
	return h.addEach(data)
}

func (h Hash) addEach(data []byte) Hash {
	for _, b := range data {
		h = (h ^ Hash(b)) * fnvPrime
	}
	return h
}

// A hashJob is a hash to be continued over data.
type hashJob struct {
	hash *Hash
	data []byte
}

const hashLanes = 4

// hashAll does the jobs four at a time. Each byte of one hash waits for the
// multiplication before it, so a core does four in little more time than one.
func hashAll(jobs ...hashJob) {
	slices.SortFunc(jobs, func(a, b hashJob) int { return cmp.Compare(len(b.data), len(a.data)) })
	lanes := make([]hashJob, 0, hashLanes)
	for {
		refill := min(hashLanes-len(lanes), len(jobs))
		lanes, jobs = append(lanes, jobs[:refill]...), jobs[refill:]
		switch len(lanes) {
		case 0:
			return
		case 1:
			*lanes[0].hash = lanes[0].hash.add(lanes[0].data)
			return
		}
		advance(lanes)
		lanes = slices.DeleteFunc(lanes, func(job hashJob) bool { return len(job.data) == 0 })
	}
}

// advance runs two to four jobs until the shortest ends. Spare lanes repeat a job.
func advance(lanes []hashJob) {
	a, b, c, d := lanes[0], lanes[1], lanes[2%len(lanes)], lanes[3%len(lanes)]
	n := min(len(a.data), len(b.data), len(c.data), len(d.data))
	*a.hash, *b.hash, *c.hash, *d.hash = addFour(*a.hash, *b.hash, *c.hash, *d.hash, a.data[:n], b.data, c.data, d.data)
	for i := range lanes {
		lanes[i].data = lanes[i].data[n:]
	}
}

func addFour(h0, h1, h2, h3 Hash, d0, d1, d2, d3 []byte) (Hash, Hash, Hash, Hash) {
	d1, d2, d3 = d1[:len(d0)], d2[:len(d0)], d3[:len(d0)]
	for i := range d0 {
		h0 = (h0 ^ Hash(d0[i])) * fnvPrime
		h1 = (h1 ^ Hash(d1[i])) * fnvPrime
		h2 = (h2 ^ Hash(d2[i])) * fnvPrime
		h3 = (h3 ^ Hash(d3[i])) * fnvPrime
	}
	return h0, h1, h2, h3
}
