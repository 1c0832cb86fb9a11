package diff

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// A Link is the speed of a connection, in bits per second.
type Link float64

var linkSyntax = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?) *([kKmMgG]?)((?i:bits?)(?:/s)?|(?i:b(?:ps|/s)?)|)$`)

// ParseLink reads a speed such as 56k, 10mbit or 1.5Gbps. A capital B, as in 5KB/s, counts bytes.
func ParseLink(text string) (Link, error) {
	if parts := linkSyntax.FindStringSubmatch(strings.TrimSpace(text)); parts != nil {
		rate, _ := strconv.ParseFloat(parts[1], 64)
		if prefix := strings.ToLower(parts[2]); prefix != "" {
			rate *= math.Pow(1000, float64(1+strings.Index("kmg", prefix)))
		}
		if unit := parts[3]; unit == "B" || unit == "B/s" || unit == "Bps" {
			rate *= 8
		}
		if rate >= 1 && rate <= 1e15 {
			return Link(rate), nil
		}
	}
	return 0, fmt.Errorf("%q is not a speed such as 56k, 10mbit or 5KB/s", text)
}

func (l Link) String() string { return humanize.SIWithDigits(float64(l), 2, "bit/s") }

func (l Link) cost(bytes int64) Cost { return Cost{bytes, float64(bytes) * 8 / float64(l)} }
