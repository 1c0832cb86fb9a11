package main

import (
	"regexp"
	"strings"
	"sync"

	"github.com/jedib0t/go-pretty/v6/text"
)

// A colouring gives a colour to the first group of a pattern.
type colouring struct {
	pattern func() *regexp.Regexp
	colours text.Colors
}

func colour(pattern string, colours ...text.Color) colouring {
	return colouring{sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) }), colours}
}

// lineColours are for the words that a reader looks for in a line: verdicts, failures and findings.
var lineColours = []colouring{
	colour(`^fopack: (error:)`, text.Bold, text.FgRed),
	colour(`^fopack: (warning:)`, text.Bold, text.FgYellow),
	colour(`^fopack: (hint:)`, text.Bold, text.FgCyan),
	colour(`^(?:[A-Z]{4}|Built |Signed ).*?, (UNSIGNED|PARTIAL|OLD NOT AUTHENTICATED)\b`, text.FgYellow),
	colour(`^(?:[A-Z]{4}|Built |Signed ).*?, (PARTIAL|NO SERVER)\b`, text.FgYellow),
	colour(`^(FAILED|NOT PASSED|STRANDS PLAYERS)[,:]`, text.Bold, text.FgRed),
	colour(`^(NOT VERIFIED|accepted)[,:]`, text.Bold, text.FgYellow),
	colour(`^(PASSED|ROLLED BACK|(?:ALREADY )?(?:PUBLISHED|PROMOTED|PULLED|DEPLOYED|EXPORTED))[,:]`, text.Bold, text.FgGreen),
	colour(`^(Built|Signed|ok|No problems found|Nothing changed)[ .]`, text.Bold, text.FgGreen),
	// The results of update.
	colour(`^(ResourcesReady|BinariesStaged|SettingsRestartRequired)$`, text.Bold, text.FgGreen),
	colour(`^(PlatformUnsupported|ServerMissingNativeUpdate|UpdaterOutdated|Failed|MetadataMismatch|ConnectionFailed)$`, text.Bold, text.FgRed),
	// The result of apply.
	colour(`^\S.* \(\S+\) (is updated|was up to date)\b`, text.Bold, text.FgGreen),
	// The changes and the verdict of diff.
	colour(`^  (added)  `, text.FgGreen),
	colour(`^  (removed)  `, text.FgRed),
	colour(`^  (changed|renamed)  `, text.FgYellow),
	colour(`^(?:The update costs|There is no client|Players fetch).* (would STRAND players)`, text.Bold, text.FgRed),
	colour(`^The update costs.* (OVER the limit)`, text.Bold, text.FgRed),
	colour(`^(The update costs a player at most .*?/s|Players fetch nothing)`, text.Bold),
}

// cellColours are for the cells of a table, but for the first of a row.
var cellColours = []colouring{
	colour(`^(ok)(?:$| \d)`, text.FgGreen),
	colour(`^(FAILED|STRANDED)$`, text.Bold, text.FgRed),
	colour(`^(not checked|told to update by hand|none \(UNSIGNED\))$`, text.FgYellow),
	colour(`^(not applicable)$`, text.Faint),
}

// painted colours line if the screen has colours. The library's own switch is not asked, since it is one for all streams.
func (s *screen) painted(line string, colourings []colouring) string {
	if !s.colour {
		return line
	}
	for _, c := range colourings {
		if at := c.pattern().FindStringSubmatchIndex(line); at != nil {
			line = strings.Join([]string{line[:at[2]], c.colours.EscapeSeq(), line[at[2]:at[3]], text.EscapeReset, line[at[3]:]}, "")
		}
	}
	return line
}

var headingColours = []colouring{colour(`(.+)`, text.Bold)}
