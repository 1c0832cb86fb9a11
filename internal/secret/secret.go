// Package secret is the one definition of a secret. What refuses to ship one and what prints text both ask here.
package secret

import (
	"regexp"
	"slices"
	"strings"
)

// Mask stands in for a secret wherever one would be shown.
const Mask = "********"

// Rule tells secret settings from public ones. It lists the lower-case words by which a game marks keys
// of its own. The built-in words always count, so the zero Rule is complete.
type Rule []string

// Holds reports whether a setting gives a secret away, by its key or by the shape of its value.
func (r Rule) Holds(key, value string) bool {
	return r.names(key, value) || len(shapesIn(value)) > 0
}

// Shown returns the value to print for a setting.
func (r Rule) Shown(key, value string) string {
	if r.names(key, value) {
		return Mask
	}
	return Hide(value)
}

var (
	// A switch gives nothing away, and neither does a reference that is resolved by the baker or on the target's host.
	harmless = regexp.MustCompile(`^(|0|1|(?i:true|false)|(\s*\$(TARGET_)?(ENV|FILE)\{[^}]*\})+)$`)

	certainWord = regexp.MustCompile(`secret|token|passw(or)?d|passphrase|apikey|proxypass|pinvalue`)
	// These name the file that holds a secret as often as the secret.
	keyWord  = regexp.MustCompile(`(private|priv|access|account|auth|signing|master)key$|credentials?$`)
	fileName = regexp.MustCompile(`\.[A-Za-z][A-Za-z0-9]{1,7}$`)

	// "Pass" is also a round of work, a ticket, and the end of other words.
	passWord    = regexp.MustCompile(`(pass|pwd)\d*$`)
	accountPass = regexp.MustCompile(`(db|sql|base|mongo|redis|admin|root|user|login|auth|account|smtp|mail|ftp|rcon|key|store)(pass|pwd)\d*$`)
	otherPass   = regexp.MustCompile(`(by|com|sur|over|under|tres|multi|low|high|band|battle|season)pass\d*$|render|shad(er|ow)|effect|^(old)?pwd$`)
	smallNumber = regexp.MustCompile(`^-?\d{1,4}(\.\d+)?$`)

	separators = strings.NewReplacer("_", "", "-", "", " ", "")
)

// names reports whether a key says that its value is a secret.
func (r Rule) names(key, value string) bool {
	if harmless.MatchString(value) {
		return false
	}
	key = strings.ToLower(key)
	joined := separators.Replace(key)
	switch {
	case certainWord.MatchString(joined), accountPass.MatchString(joined),
		slices.ContainsFunc(r, func(word string) bool { return strings.Contains(key, word) }):
		return true
	case keyWord.MatchString(joined):
		return !fileName.MatchString(value)
	case passWord.MatchString(joined):
		return !otherPass.MatchString(joined) && !smallNumber.MatchString(value)
	}
	return strings.Contains(joined, "webhook") && strings.Contains(value, "://")
}
