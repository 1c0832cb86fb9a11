package scaffold

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/project/cmake"
	"github.com/fopack/fopack/postfix"
)

const (
	profileIndent = "  "
	keyIndent     = "    "
	itemIndent    = "      "
)

// profileNames keeps the packages' names. Games define one name in several branches of
// an if, once for each platform; those profiles get the platform too.
func profileNames(packages []cmake.Package) (names []string) {
	uses := map[string]int{}
	for _, p := range packages {
		uses[p.Name.Text]++
	}
	for _, p := range packages {
		base := p.Name.Text
		if uses[base] > 1 && len(p.Binaries) > 0 && p.Binaries[0].Platform.Unresolved == "" {
			base += "-" + p.Binaries[0].Platform.Text
		}
		name := base
		for n := 2; slices.Contains(names, name); n++ {
			name = fmt.Sprintf("%s-%d", base, n)
		}
		names = append(names, name)
	}
	return names
}

func (t *translator) profile(name string, p cmake.Package) {
	origin := fmt.Sprintf("DefinePackage(%s) at %s", p.Name.Text, p.Place)
	if len(p.Within) > 0 {
		origin += ", inside " + strings.Join(p.Within, " and ")
	}
	t.comment(profileIndent, "%s", origin)
	problem := profileProblem(name, p)
	if problem != "" {
		t.mark(profileIndent, "profile %s is left out: %s", name, problem)
	}
	start := len(t.lines)
	t.line(profileIndent + scalar(name) + ":")
	config := *cmp.Or(p.Config, &cmake.Value{})
	t.line(keyIndent + "config: " + scalar(config.Text))
	if t.game.DevName.Unresolved == "" { // the engine's name for it, which names the SingleZip archive
		t.line(keyIndent + "output: " + scalar("dist/"+t.game.DevName.Text+"-"+name))
	}
	t.flavor(name, p)
	for _, stray := range p.Stray {
		t.mark(keyIndent, "profile %s: %s", name, cmp.Or(unresolved(stray), fmt.Sprintf("%q is not a complete clause", stray.Text)))
	}
	built := t.packages(name, config.Text, p.Binaries)
	t.includes(name, p.Includes)
	switch {
	case problem != "":
		t.commentOut(start, profileIndent)
	case built == 0:
		t.commentOut(start, profileIndent)
		t.mark(profileIndent, "profile %s is left out: it has nothing to build", name)
	default:
		t.profiles = append(t.profiles, name)
	}
}

func profileProblem(name string, p cmake.Package) string {
	if p.Config == nil {
		return "it has no CONFIG"
	}
	if problem := unresolved(p.Name, *p.Config); problem != "" || project.IsPlainName(name) {
		return problem
	}
	return "its name cannot name a directory"
}

func unresolved(values ...cmake.Value) string {
	if reference := cmake.Join(values, "").Unresolved; reference != "" {
		return reference + " is known only when CMake runs"
	}
	return ""
}

// packages returns how many of them can be built.
func (t *translator) packages(profile, config string, binaries []cmake.Binary) (built int) {
	t.line(keyIndent + "packages:")
	taken := map[string]bool{}
	for _, b := range binaries {
		declared := project.Declaration{
			Target: b.Target.Text, Platform: b.Platform.Text, Arch: b.Arch.Text, Pack: b.Tokens.Text, Postfix: b.Postfix.Text,
		}
		parsed, err := declared.Parse()
		problem := cmp.Or(unresolved(b.Target, b.Platform, b.Arch, b.Tokens, b.Postfix), describe(err))
		if problem == "" {
			dir := postfix.PackageDir(postfix.Names{Dev: t.game.DevName.Text}, parsed.Target, parsed.Platform, config, parsed.Postfix)
			if taken[dir] {
				problem = fmt.Sprintf("an earlier package is also named %s; give this one a 'name'", dir)
			}
			taken[dir] = true
		}
		if problem == "" {
			built++
		}
		fields := []string{"target", declared.Target, "platform", declared.Platform, "arch", declared.Arch, "pack", declared.Pack}
		if declared.Postfix != "" {
			fields = append(fields, "postfix", declared.Postfix)
		}
		t.item(profile, problem, fields...)
	}
	return built
}

func (t *translator) includes(profile string, includes []cmake.Include) {
	if len(includes) > 0 {
		t.line(keyIndent + "include:")
	}
	for _, include := range includes {
		source := t.path(include.Source)
		if !path.IsAbs(include.Source.Text) {
			source = t.path(cmake.Join([]cmake.Value{t.game.OutputPath, include.Source}, "/"))
		}
		_, err := project.Include{Source: source.Text, Target: include.Target.Text}.Clean()
		t.item(profile, cmp.Or(unresolved(source, include.Target), describe(err)), "source", source.Text, "target", include.Target.Text)
	}
}

// item writes keys and values as an element of a list, commented out if it has a problem.
func (t *translator) item(profile, problem string, fields ...string) {
	var pairs []string
	for field := range slices.Chunk(fields, 2) {
		pairs = append(pairs, field[0]+": "+scalar(field[1]))
	}
	text := "- {" + strings.Join(pairs, ", ") + "}"
	if problem == "" {
		t.line(itemIndent + text)
		return
	}
	t.mark(itemIndent, "left out of profile %s: %s", profile, problem)
	t.comment(itemIndent, "%s", text)
}

// describe puts problems and their hints on one line.
func describe(err error) string {
	var parts []string
	for _, problem := range fault.Split(err) {
		parts = append(parts, problem.Error())
		if hint := fault.HintOf(problem); hint != "" {
			parts = append(parts, hint)
		}
	}
	return strings.Join(parts, "; ")
}
