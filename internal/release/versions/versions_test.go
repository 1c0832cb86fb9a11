package versions

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCertainOrders(t *testing.T) {
	for _, ascending := range [][]string{
		{"0", "0.9", "1.0-dev", "1.0-alpha", "1.0 beta 2", "1.0rc2", "1.0-RC10", "1", "1.0a", "1.0b", "1.0.1", "1.0.1.7", "v1.9", "1.10"},
		{"v2.1.0-rc1", "v2.1.0-rc1-9-g1234567", "v2.1.0", "v2.1.0-5-gabc1234", "v2.1.0-12-g0000aaa", "v2.1.1"},
		{"2.5.0a7", "2.5.0b2", "2.5.0b10", "2.5.0rc1", "2.5.0", "2.5.0.post1"},
		{"2.0.0", "2.0.0-hotfix1", "2.0.0-hotfix2", "2.0.0-hotfix10", "2.0.1-anything"},
		{"1.0+9", "1.0+41", "1.0+build.42", "1.1+1"},
		{"1.4.9f2a1bc", "1.5.12ab345"},
		{"1.4.999999", "1.4.20261231", "1.4.20270102"},
		{"r99", "R120"},
		{"Season 2.9", "Season 2.10", "season-11"},
		{"2026-12-31", "2027-1-2", "2027-01-10"},
		{"20261231", "20270102"},
	} {
		for i, a := range ascending {
			for j, b := range ascending {
				order, known := Compare(a, b)
				assert.True(t, known && order == cmp.Compare(i, j), "%s against %s: %d, %t", a, b, order, known)
			}
		}
	}
}

func TestSpellingsOfOneVersion(t *testing.T) {
	for _, pair := range [][2]string{{"1.4", "v1.04.0"}, {"nightly", "nightly"}, {"", ""}, {"1.4-0-gabc1234", "1.4"}, {"1.4rc1", "1.4-RC.1"}} {
		order, known := Compare(pair[0], pair[1])
		assert.True(t, known && order == 0, pair)
	}
}

func TestIncomparable(t *testing.T) {
	for _, pair := range [][2]string{
		{"nightly", "1"}, {"Aurora", "Borealis"}, {"alpha 7", "beta 1"},
		{"3f2a1bc", "12ab345"}, {"1234567", "7654321"}, {"a123456", "a654321"}, {"git-3f2a1bc", "git-12ab345"}, {"3f2a", "12ab"},
		{"1.4.3f2a1bc", "1.4.12ab345"}, {"1.4-3f2a1bc", "1.4-12ab345"}, {"1.4-a123456", "1.4-b123456"}, {"1.4+3f2a1bc", "1.4+12ab345"},
		{"1.4-5-gabc1234", "1.4-5-gdef5678"}, {"1.4-5-gabc1234", "1.4-hotfix1"}, {"1.4-5-gabc1234-dirty", "1.4"},
		{"1.4.1234567", "1.4.7654321"}, {"1.4.abc1234", "1.4.1234567"}, {"31.12.2026", "02.01.2027"}, {"12-31-2026", "01-02-2027"},
		{"1.4-winter", "1.4"}, {"1.4-1", "1.4"}, {"1.4", "1.4+41"}, {"1.99999999999999999999999", "1.2"},
	} {
		order, known := Compare(pair[0], pair[1])
		assert.True(t, !known && order == 0, pair)
	}
}

func FuzzCompare(f *testing.F) {
	f.Add("1.4-rc1+7", "v1.4-5-gabc1234")
	f.Fuzz(func(t *testing.T, a, b string) {
		forward, knownForward := Compare(a, b)
		backward, knownBackward := Compare(b, a)
		assert.Equal(t, forward, -backward)
		assert.Equal(t, knownForward, knownBackward)
	})
}
