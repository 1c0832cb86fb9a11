package diff

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/update/updater"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/msi"
)

func (c *comparison) risk(format string, args ...any) { addOnce(&c.report.Risks, format, args...) }
func (c *comparison) note(format string, args ...any) { addOnce(&c.report.Notes, format, args...) }

func addOnce(list *[]string, format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(*list, text) {
		*list = append(*list, text)
	}
}

// checkRoute looks for reasons why a player could not update from a source.
func (c *comparison) checkRoute(p player, s source, rule RuntimeRule, forecast updater.Forecast) {
	if p.Host.BuildName == "" {
		return
	}
	runtimeChanged := slices.ContainsFunc(forecast.Transfers, func(t updater.Transfer) bool {
		return p.isRuntime(t) && !c.onlySignedAgain(t.Name)
	})
	switch hasHost := p.Host.Role != contents.Runtime; {
	case !hasHost && rule == RuntimeSent:
		c.note("%s: the compatibility string changed, and this platform cannot fetch a runtime: its players need the new package",
			p.label())
	case hasHost && !forecast.RuntimeOffered && (rule != RuntimeKept || c.wasServed(p)):
		c.missingPayload(p, s.owner)
	case runtimeChanged && rule == RuntimeKept:
		c.note("%s: the runtime changed and the compatibility string did not, so players keep the old runtime", p.label())
	}
	if s.owner.Config != nil {
		c.checkChannel(p.owner, s.owner)
	}
}

// onlySignedAgain reports that the files of a name differ, and never in their code or data.
func (c *comparison) onlySignedAgain(name string) (found bool) {
	for _, p := range c.report.Packages {
		for _, file := range p.Files {
			if path.Base(file.Path) != name {
				continue
			}
			if found = slices.Contains(file.Details, outsideSections); !found {
				return false
			}
		}
	}
	return found
}

func (c *comparison) missingPayload(p player, owner *pkg) {
	c.risk("%s: %s has no payload for this client, which is stuck as soon as the compatibility string changes", p.label(), owner.name)
}

func hasPayload(server *pkg, p player) bool {
	return slices.ContainsFunc(server.Payloads(p.Target).Files, func(file content.File) bool {
		return file.Path != p.Host.BuildName && contents.Stem(file.Path) == p.Host.BuildName
	})
}

// wasServed reports that the old release had a runtime for a player, or does not tell.
func (c *comparison) wasServed(p player) bool {
	servers := c.old.servers()
	return len(servers) == 0 || slices.ContainsFunc(servers, func(server *pkg) bool { return hasPayload(server, p) })
}

// checkPayload covers a variant that only the old server's payloads show.
func (c *comparison) checkPayload(p player) {
	for _, server := range c.new.servers() {
		if p.Host.BuildName != "" && !hasPayload(server, p) {
			c.missingPayload(p, server)
		}
	}
}

// checkChannel compares what old clients expect of a server with what the new one does.
func (c *comparison) checkChannel(old, next *pkg) {
	if before := old.Config.Bool(fomain.UncompressedKey); before != next.Config.Bool(fomain.UncompressedKey) {
		c.risk("%s changed, so old clients cannot read what the new server sends", fomain.UncompressedKey)
	}
	for _, key := range []string{"ClientNetwork.ServerHost", "Network.ServerPort"} {
		if before, after := old.Config.Get(key), next.Config.Get(key); before != after && before != "" && after != "" {
			c.risk("%s changed from %s to %s, and old clients still call the old address for their update", key, before, after)
		}
	}
	pinned, _ := channelkey.ParsePins(old.Config.Get(fomain.PinsKey))
	// Unless the server's own key can be read, it may be any that the new release pins.
	possible, _ := channelkey.ParsePins(next.Config.Get(fomain.PinsKey))
	if secret, err := channelkey.ParseSecret(next.Config.Get(fomain.ChannelSecretKey)); err == nil {
		possible = []channelkey.Public{secret.Public()}
	}
	unknown := slices.DeleteFunc(slices.Clone(possible), func(key channelkey.Public) bool { return slices.Contains(pinned, key) })
	switch {
	case len(pinned) == 0 || len(unknown) == 0:
	case len(unknown) == len(possible):
		c.risk("the channel key changed: old clients do not pin %s, so they cannot connect", unknown[0])
	default:
		c.note("a channel key was added: old clients cannot connect to a server that uses %s", unknown[0])
	}
}

func (c *comparison) checkSigners() {
	if c.old.Manifest == nil || c.new.Manifest == nil {
		return
	}
	old, updated := c.old.Manifest.Signers, c.new.Manifest.Signers
	if before, after := releaseSigner(old.Release), releaseSigner(updated.Release); old.Release != nil && before != after {
		c.risk("the release signer changed from %s to %s, so whoever trusts the old one refuses the new release", before, after)
	}
	if before, after := codeSigner(old.Authenticode), codeSigner(updated.Authenticode); old.Authenticode != nil && before != after {
		c.risk("the Authenticode signer changed from %s to %s, so Windows and rules that trust the old one treat the game as new",
			before, after)
	}
}

func releaseSigner(s *manifests.ReleaseSigner) string {
	switch {
	case s == nil:
		return "none"
	case s.Key != "":
		return "key " + s.Key
	}
	return s.Identity + " at " + s.Issuer
}

func codeSigner(s *manifests.CodeSigner) string {
	if s == nil {
		return "none"
	}
	return fmt.Sprintf("%s (certificate %.16s)", s.Subject, s.CertificateSHA256)
}

func (c *comparison) checkHashClashes() {
	for _, pack := range c.report.Packs {
		for _, entry := range pack.Entries {
			if slices.Contains(entry.Details, hashClash) {
				c.risk("%s: %s has other content under the %s, and players never get it", pack.Name, entry.Path, hashClash)
			}
		}
	}
}

func (c *comparison) checkInstallers(context.Context) error {
	for _, pair := range c.pairs {
		if pair.old == nil || pair.new == nil {
			continue
		}
		old, oldErr := c.old.installer(pair.old)
		updated, newErr := c.new.installer(pair.new)
		if err := errors.Join(oldErr, newErr); err != nil {
			return err
		}
		if old == nil || updated == nil {
			continue
		}
		if !strings.EqualFold(old.UpgradeCode, updated.UpgradeCode) {
			c.risk("%s: the MSI's UpgradeCode changed from %s to %s, so it installs beside the old version and does not replace it",
				pair.new.name, old.UpgradeCode, updated.UpgradeCode)
		}
		if slices.Compare(msiVersion(updated.Version), msiVersion(old.Version)) < 0 {
			c.risk("%s: the MSI's version fell from %s to %s, so it refuses to install over the old one",
				pair.new.name, old.Version, updated.Version)
		}
	}
	return nil
}

// installer reads the MSI of a package, if it has one.
func (s *side) installer(p *pkg) (properties *msi.Properties, err error) {
	read := func(r *io.SectionReader) error {
		installer, err := msi.Open(r, r.Size())
		if err == nil {
			properties = &installer.Properties
		}
		return err
	}
	if s.Manifest == nil {
		if !artifact.IsInstaller(s.Name) || s.Dir != "" {
			return nil, nil
		}
		file, err := content.Stat(s.Name, s.Name)
		if err == nil {
			err = file.Examine(read)
		}
		return properties, err
	}
	listed, _ := s.Manifest.Package(p.name)
	for _, form := range artifact.Readable(listed.Artifacts) {
		if file, found := s.Find(form.Path); found && artifact.IsInstaller(form.Path) {
			err = file.Examine(read)
		}
	}
	return properties, err
}

// msiVersion returns the three fields that Windows Installer compares.
func msiVersion(text string) []int {
	fields := make([]int, 3)
	for i, field := range strings.Split(text, ".") {
		if i < len(fields) {
			fields[i], _ = strconv.Atoi(field)
		}
	}
	return fields
}
