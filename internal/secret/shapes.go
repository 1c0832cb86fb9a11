package secret

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// span is a range of a text's bytes.
type span struct{ start, end int }

var (
	// A password may hold any character, so it runs to the last "@".
	urlPassword = regexp.MustCompile(`://[^\s/:@\[]*:(\S+)@|^[\w.-]+:(\S+)@(?:tcp|unix)\(`)
	portAndPath = regexp.MustCompile(`^\d+[/?#]`)
	urlUser     = regexp.MustCompile(`://([^\s/]+)@`)

	// A name inside a value: in a connection string, a query, a command line or JSON.
	pairName  = regexp.MustCompile(`([?&]?)([A-Za-z][\w.-]*)(?:[ \t]*=|\\?"[ \t]*:)[ \t]*`)
	pairValue = regexp.MustCompile(`^(?:\\?["'])?([^\s;&]*?)(?:\\?["'][,}\]]*)?(?:[\s;&]|$)`)
	// What a program fills in later.
	placeholder = regexp.MustCompile(`^(\$?\{\w*\}|\$(TARGET_)?(ENV|FILE)\{[^}]*\}|%[sd]|%\w+%|<[\w-]+>|\*+|null)$`)

	// Credentials that say who issued them.
	issued = regexp.MustCompile(`\b(gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|xox[abprs]-[\w-]{20,}|[sr]k_live_\w{20,})` +
		`|(?:/api/webhooks/\d+/|hooks\.slack\.com/services/|api\.telegram\.org/bot)([\w/:-]{16,})` +
		`|\bBearer ([\w.~+/=-]{20,})|(?i:authorization: *\w+ +)([\w.~+/=-]{6,})` +
		`|PRIVATE KEY(?: BLOCK)?-----((?:\s|\\[rn]|[\w-]+: .*)*[A-Za-z0-9+/]{40}[A-Za-z0-9+/=\s\\]*)`)
)

// shapesIn finds what is a secret whatever it is called.
func shapesIn(text string) []span {
	found := groups(issued, text)
	for _, at := range groups(urlPassword, text) {
		if password := text[at.start:at.end]; !portAndPath.MatchString(password) && !placeholder.MatchString(password) {
			at.start = strings.LastIndexAny(text[:at.start], "/") + 1 // the user goes with it
			found = append(found, at)
		}
	}
	return append(found, secretPairs(text)...)
}

// secretPairs finds the values of telling names. It reads a bounded stretch after each, as a line of JSON may have thousands.
func secretPairs(text string) (found []span) {
	const anySecret = "a://b" // a value that no name excuses
	for _, at := range pairName.FindAllStringSubmatchIndex(text, -1) {
		start, inQuery, name := at[1], at[3] > at[2], strings.ToLower(text[at[4]:at[5]])
		signs := inQuery && (name == "key" || name == "sig" || name == "auth" || strings.HasSuffix(name, "signature"))
		if !signs && name != "pwd" && !Rule(nil).names(name, anySecret) {
			continue
		}
		near, _, _ := strings.Cut(text[start:min(len(text), start+reach)], "\n")
		value := pairValue.FindStringSubmatch(near)[1]
		isSecret := signs && len(value) >= 16 || Rule(nil).names(name, value) || name == "pwd" && value != "" && value[0] != '/'
		if !isSecret || placeholder.MatchString(value) {
			continue
		}
		// No rule says where a password ends, so the rest of the line goes with it. A URL ends at a space.
		rest, _, _ := strings.Cut(text[start:], "\n")
		if inQuery {
			rest, _, _ = strings.Cut(rest, " ")
		}
		found = append(found, span{start, start + len(rest)})
	}
	return found
}

// groups returns every group of every match.
func groups(pattern *regexp.Regexp, text string) (found []span) {
	for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
		for i := 2; i < len(at); i += 2 {
			if at[i] >= 0 {
				found = append(found, span{at[i], at[i+1]})
			}
		}
	}
	return found
}

// Hide masks what has the shape of a secret in a text, and the user of a URL, which may be a token.
func Hide(text string) string { return masked(text, unfitToShow(text)) }

func unfitToShow(text string) []span { return append(shapesIn(text), groups(urlUser, text)...) }

// masked replaces the spans, which may overlap.
func masked(text string, spans []span) string {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for i, at := range spans {
		if i == 0 || at.start > done {
			out.WriteString(text[done:at.start] + Mask)
		}
		done = max(done, at.end)
	}
	return out.String() + text[done:]
}
