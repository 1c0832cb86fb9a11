package scaffold

import (
	"regexp"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/project/cmake"
)

// A flavor changes an installer's UpgradeCode, so init gives one only to a sub-config whose name says that players do not get it.
var (
	notForPlayers = regexp.MustCompile(
		`(^(test|staging|local|dev|debug)|Test(ing)?|Staging|Local|Dev|Debug)([^a-z]|$)|^(TEST|STAGING|LOCAL|DEV|DEBUG)([^A-Za-z]|$)`)
	notInFlavors = regexp.MustCompile(`[^A-Za-z0-9]`)
)

// flavor keeps a profile's installer from replacing that of another sub-config, or marks that it would.
func (t *translator) flavor(name string, p cmake.Package) {
	rivals := slices.DeleteFunc(slices.Clone(t.game.Packages), func(other cmake.Package) bool {
		return !hasInstaller(p) || !hasInstaller(other) || other.Config.Text == p.Config.Text
	})
	if len(rivals) == 0 {
		return
	}
	flavor := flavorOf(p)
	if flavor != "" {
		t.line(keyIndent + "flavor: " + scalar(flavor) + "  # installs beside the game; remove it if players have this installer")
	}
	if at := slices.IndexFunc(rivals, func(other cmake.Package) bool { return strings.EqualFold(flavorOf(other), flavor) }); at >= 0 {
		t.mark(keyIndent, "the installers of profile %s and of %s replace each other; give the one that players do not get a 'flavor', or name the other in 'replaces'",
			name, rivals[at].Name.Text)
	}
}

func flavorOf(p cmake.Package) string {
	if flavor := notInFlavors.ReplaceAllString(p.Config.Text, ""); notForPlayers.MatchString(p.Config.Text) && project.IsFlavor(flavor) {
		return flavor
	}
	return ""
}

func hasInstaller(p cmake.Package) bool {
	return p.Config != nil && unresolved(p.Name, *p.Config) == "" && slices.ContainsFunc(p.Binaries, func(b cmake.Binary) bool {
		parsed, err := project.Declaration{Target: b.Target.Text, Platform: b.Platform.Text, Arch: b.Arch.Text, Pack: b.Tokens.Text}.Parse()
		return err == nil && parsed.Tokens.Has(project.Wix)
	})
}
