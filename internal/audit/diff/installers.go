package diff

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/fopack/fopack/internal/audit/finding"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/msi"
)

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
		players := "whoever installed the MSI of " + pair.old.name
		if !strings.EqualFold(old.UpgradeCode, updated.UpgradeCode) {
			c.find(finding.MSIUpgradeCode, "", players,
				"the MSI's UpgradeCode changed from %s to %s, so it installs beside the old version and does not replace it", old.UpgradeCode, updated.UpgradeCode)
		}
		if slices.Compare(msiVersion(updated.Version), msiVersion(old.Version)) < 0 {
			c.find(finding.MSIVersion, "", players,
				"the MSI's version fell from %s to %s, so it refuses to install over the old one", old.Version, updated.Version)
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
