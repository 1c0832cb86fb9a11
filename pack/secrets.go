package pack

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/buildinfo"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/secret"
	"github.com/fopack/fopack/postfix"
)

// newSearch takes nil where no baked config adds words of its own.
func (p *planner) newSearch(configs *layout.Configs) *search {
	all := []*fomain.Config{p.game.main}
	if p.game.settings != nil {
		all = append(all, &fomain.Config{Section: *p.game.settings})
	}
	if configs != nil {
		all = append(all, configs.Full.Config)
	}
	s := &search{ctx: p.ctx, configs: all, public: p.Project.PublicSettings, devName: p.Project.DevName, pins: p.serverKeys()}
	// The key of another sub-config is as private as this one's.
	for _, config := range all {
		for _, section := range append([]fomain.Section{config.Section}, config.Sections...) {
			pins, _ := channelkey.ParsePins(strings.TrimPrefix(section.Get(fomain.PinsKey), "+"))
			if key, err := channelkey.ParseSecret(section.Get(fomain.ChannelSecretKey)); err == nil {
				pins = append(pins, key.Public())
			}
			s.pins = append(s.pins, pins...)
		}
	}
	return s
}

func (p *planner) checkClientSecrets(client *side) {
	search := p.newSearch(client.Configs)
	p.fail(search.checkConfig(client.Full.Path, client.Full.Config))
	p.fail(search.checkConfig(client.Patched.Path, client.Patched.Config))
}

func (p *planner) warnOfServerSecrets(server *side) {
	if keys := p.newSearch(server.Configs).secretsIn(server.Full.Config); len(keys) > 0 {
		p.warnf("the server package holds %s in clear text; keep it private, or use $TARGET_FILE{path}", strings.Join(keys, ", "))
	}
}

// checkPackedSecrets looks into every file of a client's pack, on every core.
func (p *planner) checkPackedSecrets(configs *layout.Configs, files []content.File) (clean bool) {
	search, problems := p.newSearch(configs), make([]error, len(files))
	search.forPlayers, search.inPack = true, true
	err := parallel.Each(p.ctx, p.Jobs, len(files), func(i int) error {
		problems[i] = search.check(files[i], maxNesting)
		return nil
	})
	return !p.fail(errors.Join(append(problems, err)...))
}

// searchFingerprint stands for all that decides what checkPackedSecrets says of a file, but for the file's path
// and bytes. It is made of public facts alone, so it may be stored.
func (p *planner) searchFingerprint(configs *layout.Configs) content.Digest {
	s := p.newSearch(configs)
	declared := s.configs[0]
	return sha256.Sum256(fmt.Appendf(nil, "%s %d %q %q %q %q %q %q", buildinfo.Version, secret.Revision,
		declared.SecretRule(s.configs[1:]...), s.public, s.pins, s.devName, declared.Packs(fomain.Client), declared.Packs(fomain.Server)))
}

// wasSearched reports a pack that checkPackedSecrets has read.
func (p *planner) wasSearched(pack bakedPack) bool {
	client := p.sides[fomain.Client]
	return client != nil && slices.ContainsFunc(client.packs, func(own bakedPack) bool {
		return own.name == pack.name && slices.EqualFunc(own.files, pack.files, sameSource)
	})
}

// checkIncludedSecrets takes the path that the file gets in the release.
func (p *planner) checkIncludedSecrets(search search, file content.File, name string) {
	if p.isSigningKey(file) {
		p.fail(privateKeyProblem(file))
		return
	}
	search.forPlayers = p.reachesPlayers(name)
	p.fail(search.check(file.Named(name), maxNesting))
}

// reachesPlayers reports whether players get an included file: with a client, in a
// single ZIP of clients, or in a release that has nothing but clients.
func (p *planner) reachesPlayers(name string) bool {
	if pkg := p.packageHolding(name); pkg != nil {
		return pkg.Target == postfix.Client
	}
	if len(p.packages) == 0 { // a part has only the names of the others to go by
		top, _, _ := strings.Cut(name, "/")
		return strings.Contains(top+"-", "-"+string(postfix.Client)+"-")
	}
	shared := p.anyToken(project.SingleZip)
	return !slices.ContainsFunc(p.packages, func(pkg *plannedPackage) bool {
		return pkg.Target != postfix.Client && (!shared || pkg.Tokens.Has(project.SingleZip))
	})
}

func privateKeyProblem(file content.File) error {
	return fault.Inputf("%s: is a private key or holds one, and would ship with the release", file.Where).
		Hintf("move the key elsewhere, or narrow the pattern that matches it")
}

func (p *planner) isSigningKey(file content.File) bool {
	sign := p.Profile.Sign
	if sign == nil {
		return false
	}
	isFile := func(key string) bool {
		a, errA := os.Stat(key)
		b, errB := os.Stat(file.Disk())
		return errA == nil && errB == nil && os.SameFile(a, b)
	}
	return isFile(sign.Key) || sign.Authenticode != nil && isFile(sign.Authenticode.Key)
}
