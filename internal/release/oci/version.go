package oci

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var (
	versionParts  = regexp.MustCompile(`^[vV]?([^0-9]*?)[-._ ]?([0-9]+(?:\.[0-9]+)*)([^+]*)`)
	versionWords  = regexp.MustCompile(`[0-9]+|\pL+`)
	preRelease    = regexp.MustCompile(`^(?i:[-~]|[._ ]?(dev|pre|alpha|beta|rc))`)
	trailingZeros = regexp.MustCompile(`(\.0+)+$`)
)

// compareVersions orders versions as people do: 1.9 < 1.10-rc2 < 1.10-rc10 < 1.10 = 1.10.0 < 1.10a.
// Text after a plus does not count. The order is known only if the same word, or none, leads the numbers of both.
func compareVersions(a, b string) (order int, known bool) {
	const word, numbers, suffix = 1, 2, 3
	partsA, partsB := versionParts.FindStringSubmatch(a), versionParts.FindStringSubmatch(b)
	if partsA == nil || partsB == nil || !strings.EqualFold(partsA[word], partsB[word]) {
		return 0, a == b
	}
	return cmp.Or(
		slices.CompareFunc(numbersOf(partsA[numbers]), numbersOf(partsB[numbers]), compareWords),
		cmp.Compare(maturity(partsA[suffix]), maturity(partsB[suffix])),
		slices.CompareFunc(versionWords.FindAllString(partsA[suffix], -1), versionWords.FindAllString(partsB[suffix], -1), compareWords),
	), true
}

func numbersOf(dotted string) []string {
	return strings.Split(trailingZeros.ReplaceAllString(dotted, ""), ".")
}

func maturity(suffix string) int {
	if preRelease.MatchString(suffix) {
		return 0
	}
	return 1
}

// compareWords orders numbers of any length by value, and other words by their letters.
func compareWords(a, b string) int {
	if a[0] > '9' || b[0] > '9' {
		return strings.Compare(strings.ToLower(a), strings.ToLower(b))
	}
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}
