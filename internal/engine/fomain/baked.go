package fomain

import (
	"math"
	"math/big"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Change is a setting whose baked value does not come from what the main config says now.
type Change struct {
	Typed Setting // with the references that could be resolved filled in
	Baked Setting
}

// ChangesSince compares the settings of a main config with a config that was baked from it. dir is where $FILE
// references start. A key that one of them lacks tells nothing: the baker leaves out zeros and the other side's keys.
func (s *Section) ChangesSince(baked *Section, dir string) (changes []Change) {
	for _, typed := range s.Settings {
		at, both := baked.index[typed.Key]
		if !both || !reachesTheGame(typed.Key) {
			continue
		}
		if known := knownParts(typed, dir); !couldBakeTo(typed, known, baked.Settings[at].Value) {
			if len(known) == 1 && isTitle(typed.Key) { // any other file may hold what was never meant to be shown
				typed.Value = known[0]
			}
			changes = append(changes, Change{typed, baked.Settings[at]})
		}
	}
	return changes
}

// Disagreements returns the keys to which two baked configs give different values.
func (s *Section) Disagreements(other *Section) (keys []string) {
	for _, setting := range s.Settings {
		if value, both := other.Lookup(setting.Key); both && value != setting.Value {
			keys = append(keys, setting.Key)
		}
	}
	return keys
}

// reachesTheGame is false for what only the packager reads, and for what the baker writes about its own run.
func reachesTheGame(key string) bool {
	group, name, _ := strings.Cut(key, ".")
	switch group {
	case "Packaging", "Android":
		return false
	case "Web":
		return name != "LoadingImage" && name != "BackgroundColor"
	case "Baking":
		return !strings.Contains(name, "Compress") && !strings.HasSuffix(name, "ResourceEntries") &&
			!slices.Contains([]string{"BakeOutput", "ForceBaking", "SingleThreadBaking"}, name)
	}
	return key != "Auth.UriScheme"
}

// knownParts cuts a value at each reference that only the baking machine could resolve, and fills in the others.
func knownParts(typed Setting, dir string) []string {
	parts, from := []string{""}, 0
	for _, at := range bakeDirective.FindAllStringSubmatchIndex(typed.Value, -1) {
		kind, name := typed.Value[at[2]:at[3]], typed.Value[at[4]:at[5]]
		parts[len(parts)-1] += typed.Value[from:at[0]]
		// The variables and absolute paths of this machine say nothing of that one's. But they do name the release.
		shared := isTitle(typed.Key) || kind == "FILE" && !filepath.IsAbs(PathFrom("", name))
		if text, err := resolveDirective(kind, name, dir); shared && err == nil {
			parts[len(parts)-1] += text
		} else {
			parts = append(parts, "")
		}
		from = at[1]
	}
	parts[len(parts)-1] += typed.Value[from:]
	return parts
}

func isTitle(key string) bool { return key == GameNameKey || key == GameVersionKey }

func couldBakeTo(typed Setting, known []string, baked string) bool {
	switch {
	case strings.HasPrefix(typed.Value, "+"):
		return true // added to a default of the engine's
	case len(known) > 1:
		return holdsInOrder(withoutBlanks(baked), known)
	}
	// The text of a file is read again as part of the baked config.
	value := Parse("key=" + known[0]).Get("key")
	// These are text, even where they look like numbers.
	if value == baked || isTitle(typed.Key) || strings.HasSuffix(typed.Key, "CompatibilityVersion") {
		return value == baked
	}
	if slices.EqualFunc(strings.Fields(value), strings.Fields(baked), sameMeaning) {
		return true
	}
	// How the engine adds depends on the setting's type. Only whole numbers are certain.
	_, notWhole := strconv.ParseInt(value, 10, 64)
	_, notNumber := strconv.ParseFloat(typed.Addend, 64)
	return typed.Addend != "" && notWhole != nil && (notNumber == nil || withoutBlanks(value) == withoutBlanks(baked))
}

func withoutBlanks(text string) string { return strings.Join(strings.Fields(text), "") }

// holdsInOrder reports whether text starts with the first part, ends with the last, and has the others between.
func holdsInOrder(text string, parts []string) bool {
	text, found := strings.CutPrefix(text, withoutBlanks(parts[0]))
	for _, part := range parts[1 : len(parts)-1] {
		if found {
			_, text, found = strings.Cut(text, withoutBlanks(part))
		}
	}
	return found && strings.HasSuffix(text, withoutBlanks(parts[len(parts)-1]))
}

// sameMeaning compares one word as it was typed with one that the baker wrote: True becomes 1, and 50.0 becomes 50.
func sameMeaning(typed, baked string) bool {
	a, aIsNumber := numberOf(typed)
	b, bIsNumber := numberOf(baked)
	switch {
	case typed == baked:
		return true
	case !aIsNumber || !bIsNumber:
		return false
	case a.Cmp(b) == 0:
		return true
	}
	// A fraction passes through a float, and is written with six digits or more.
	x, _ := a.Float64()
	y, _ := b.Float64()
	return !a.IsInt() && math.Abs(x-y) <= 5e-6*math.Abs(x)
}

var numberSyntax = regexp.MustCompile(`^[-+]?(0[xX][[:xdigit:]]{1,16}|\d{1,30}\.?\d{0,30}|\.\d{1,30})([eE][-+]?\d{1,3})?f?$`)

func numberOf(word string) (*big.Rat, bool) {
	switch lower := strings.ToLower(word); {
	case lower == "true":
		word = "1"
	case lower == "false":
		word = "0"
	case !numberSyntax.MatchString(word):
		return nil, false
	case !strings.Contains(lower, "x"):
		word = strings.TrimSuffix(word, "f")
	}
	return new(big.Rat).SetString(word)
}
