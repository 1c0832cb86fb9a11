package oci

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var (
	versionParts  = regexp.MustCompile(`^[vV]?([0-9]+(?:\.[0-9]+)*)([^+]*)`)
	versionWords  = regexp.MustCompile(`[0-9]+|\pL+`)
	preRelease    = regexp.MustCompile(`^(?i:[-~]|[._ ]?(dev|pre|alpha|beta|rc))`)
	trailingZeros = regexp.MustCompile(`(\.0+)+$`)
)

// compareVersions orders versions as people do: 1.9 < 1.10-rc2 < 1.10-rc10 < 1.10 = 1.10.0 < 1.10a.
// Text after a plus does not count. Versions that start with no number have no order.
func compareVersions(a, b string) int {
	partsA, partsB := versionParts.FindStringSubmatch(a), versionParts.FindStringSubmatch(b)
	if partsA == nil || partsB == nil {
		return 0
	}
	return cmp.Or(
		slices.CompareFunc(numbersOf(partsA[1]), numbersOf(partsB[1]), compareWords),
		cmp.Compare(maturity(partsA[2]), maturity(partsB[2])),
		slices.CompareFunc(versionWords.FindAllString(partsA[2], -1), versionWords.FindAllString(partsB[2], -1), compareWords),
	)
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
