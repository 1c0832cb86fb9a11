// Package versions orders the versions of a game, which are free text.
//
// It orders only what is certain. The library compares numbers and pre-releases; this package first brings the
// spellings that games use into its form, and sets aside what it would misread, such as a commit or a hotfix.
package versions

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/hashicorp/go-version"
)

// Compare returns a negative order if a is older than b, a positive one if it is newer, and zero if both
// spell one version. If their names do not tell, known is false and the order is zero.
func Compare(a, b string) (order int, known bool) {
	if a == b {
		return 0, true
	}
	first, second := parse(a), parse(b)
	if first == nil || second == nil || first.series != second.series {
		return 0, false
	}
	if order := first.numbers.Compare(second.numbers); order != 0 {
		return order, true
	}
	if first.unknown != second.unknown {
		return 0, false
	}
	if order := first.staged.Compare(second.staged); order != 0 {
		return order, true
	}
	if order, known := first.later.compare(second.later); order != 0 || !known {
		return order, known
	}
	return compareBuilds(first.build, second.build)
}

// parsed is a version, from what weighs the most to what weighs the least.
type parsed struct {
	series  string // the word before the numbers; only versions of one series have an order
	numbers *version.Version
	staged  *version.Version // the numbers with the pre-release, if it is one
	later   addition
	unknown string // text after the numbers whose meaning is not known
	build   string // after a plus
}

// addition is what came after a release and kept its numbers.
type addition struct {
	kind   string // "" for none
	step   string // a number, or a letter
	commit string
}

var (
	shape    = regexp.MustCompile(`^v?([^0-9]*?)[-._ ]?([0-9]+(?:\.[0-9]+)*)(.*)$`)
	date     = regexp.MustCompile(`^((?:19|20)[0-9]{2})-([01]?[0-9])-([0-3]?[0-9])\b`)
	dayFirst = regexp.MustCompile(`^[0-3][0-9][-./][0-3][0-9][-./]20[0-9]{2}\b`) // or the month first
	word     = regexp.MustCompile(`[0-9a-z]+`)
	commit   = regexp.MustCompile(`^g?[0-9a-f]{7,}$`)
	stamp    = regexp.MustCompile(`^20[0-9]{2}(0[1-9]|1[0-2])([0-2][0-9]|3[01])([0-9]{2}){0,3}$`)
	digits   = regexp.MustCompile(`^[0-9]+$`)
	hexTail  = regexp.MustCompile(`^[a-f][0-9a-f]*($|[^0-9a-z])`)
	stage    = regexp.MustCompile(`^(?:[-~._ ]?(alpha|beta|rc|dev|preview|pre|snapshot)(?:[-._ ]?([0-9]{1,6}(?:\.[0-9]+)*))?|[-.]?([ab])\.?([0-9]{1,5}))($|[^0-9a-z].*)`)
	describe = regexp.MustCompile(`^-([0-9]+)-g([0-9a-f]{4,})$`)
	fix      = regexp.MustCompile(`^[-._ ]?(hotfix|hf|fix|patch|post)[-._ ]?([0-9]{0,6})$`)
	letter   = regexp.MustCompile(`^[a-z]$`)
)

func parse(text string) *parsed {
	text, build, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), "+")
	parts := shape.FindStringSubmatch(date.ReplaceAllString(text, "$1.$2.$3"))
	if parts == nil || dayFirst.MatchString(parts[2]+parts[3]) {
		return nil
	}
	numbers, rest := parts[2], parts[3]
	if last := strings.LastIndexByte(numbers, '.'); last < 0 && mayBeCommit(text, rest) {
		return nil
	} else if last >= 0 && endsInCommit(numbers[last+1:], rest) {
		// In 1.4.3f2a1bc the 3 belongs to the commit, so only the same commit is comparable within 1.4.
		return parseWithCommit(parts[1], numbers[:last], numbers[last:]+rest, build)
	}
	p := &parsed{series: parts[1], build: build}
	staged := numbers
	if found := stage.FindStringSubmatch(rest); found != nil {
		name := cmp.Or(found[1], map[string]string{"a": "alpha", "b": "beta"}[found[3]])
		staged, rest = numbers+"-"+stageRank(name)+"."+cmp.Or(found[2], found[4], "0"), found[5]
	}
	p.later, p.unknown = parseAddition(rest)
	var err, stagedErr error
	p.numbers, err = version.NewVersion(numbers)
	p.staged, stagedErr = version.NewVersion(staged)
	if err != nil || stagedErr != nil {
		return nil
	}
	return p
}

func parseWithCommit(series, numbers, rest, build string) *parsed {
	v, err := version.NewVersion(numbers)
	if err != nil {
		return nil
	}
	return &parsed{series: series + " with a commit", numbers: v, staged: v, unknown: rest, build: build}
}

// endsInCommit judges the last of several numbers, and what follows it.
func endsInCommit(number, rest string) bool {
	w := word.FindString(number + rest)
	return commit.MatchString(w) && !stamp.MatchString(w) && (w == number || hexTail.MatchString(rest))
}

// mayBeCommit judges a version whose number has no dot. One short commit in 27 has only digits.
func mayBeCommit(text, afterNumber string) bool {
	for _, w := range word.FindAllString(text, -1) {
		if strings.ContainsAny(w, "0123456789") {
			return commit.MatchString(w) && !stamp.MatchString(w) || hexTail.MatchString(afterNumber)
		}
	}
	return false
}

// stageRank puts work in progress first. The library would go by the alphabet, where dev follows beta.
func stageRank(name string) string {
	return cmp.Or(map[string]string{"alpha": "1", "beta": "2", "pre": "3", "preview": "3", "rc": "4"}[name], "0")
}

func parseAddition(text string) (later addition, unknown string) {
	if found := describe.FindStringSubmatch(text); found != nil {
		if strings.Trim(found[1], "0") == "" {
			return addition{}, "" // the tag itself, from git describe --long
		}
		return addition{"commits", found[1], found[2]}, ""
	}
	if found := fix.FindStringSubmatch(text); found != nil {
		return addition{kind: found[1], step: found[2]}, ""
	}
	if letter.MatchString(text) {
		return addition{kind: "letter", step: text}, ""
	}
	return addition{}, text
}

func (a addition) compare(b addition) (order int, known bool) {
	switch {
	case a.kind == "" || b.kind == "":
		return cmp.Compare(len(a.kind), len(b.kind)), true
	case a.kind != b.kind:
		return 0, false
	}
	order = compareSteps(a.step, b.step)
	return order, order != 0 || strings.HasPrefix(a.commit, b.commit) || strings.HasPrefix(b.commit, a.commit)
}

func compareSteps(a, b string) int {
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// compareBuilds orders build numbers, as in +41 and +build.42. Semantic versioning would call them equal.
func compareBuilds(a, b string) (order int, known bool) {
	if a == b {
		return 0, true
	}
	a, b = strings.TrimPrefix(a, "build."), strings.TrimPrefix(b, "build.")
	counts := func(text string) bool {
		return digits.MatchString(text) && (!commit.MatchString(text) || stamp.MatchString(text))
	}
	if !counts(a) || !counts(b) {
		return 0, false
	}
	return compareSteps(a, b), true
}
