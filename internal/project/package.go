package project

import (
	"errors"
	"strings"
	"unicode"

	"github.com/fopack/fopack/internal/engine/macapp"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/postfix"
)

// Declaration is a package as someone typed it, in fopack.yaml, in CMake or on the command line.
type Declaration struct {
	Target     string `yaml:"target"`
	Platform   string `yaml:"platform"`
	Arch       string `yaml:"arch"` // keys joined by +
	Pack       string `yaml:"pack"` // tokens joined by +
	Postfix    string `yaml:"postfix"`
	Name       string `yaml:"name"`        // replaces the directory name
	MSIVersion string `yaml:"msi_version"` // replaces Common.GameVersion in the installer
	BundleID   string `yaml:"bundle_id"`   // identifies a macOS bundle
	Base       string `yaml:"base"`        // the image that Image stands on
}

// Package is a Declaration that can be built.
type Package struct {
	Target     postfix.Target
	Platform   postfix.Platform
	Archs      []postfix.Arch
	Tokens     Tokens
	Postfix    string
	Name       string
	MSIVersion string
	BundleID   string
	Base       string
}

// IsPortable reports whether the package ships as AppDirs.
func (p Package) IsPortable() bool { return p.Tokens.Has(Portable) || p.Tokens.Has(AppImage) }

// Parse reports everything that is wrong with a declaration.
func (d Declaration) Parse() (Package, error) {
	p := Package{Postfix: d.Postfix, Name: d.Name, MSIVersion: d.MSIVersion, BundleID: d.BundleID, Base: strings.TrimSpace(d.Base)}
	var missing []error
	for _, field := range [][2]string{{"target", d.Target}, {"platform", d.Platform}, {"arch", d.Arch}, {"pack", d.Pack}} {
		if field[1] == "" {
			missing = append(missing, fault.Usagef("%s is missing", field[0]))
		}
	}
	if missing != nil {
		return p, errors.Join(missing...)
	}
	var targetErr, platformErr, archErr, tokenErr error
	p.Target, targetErr = postfix.ParseTarget(d.Target)
	p.Platform, platformErr = postfix.ParsePlatform(d.Platform)
	if targetErr != nil || platformErr != nil {
		return p, asUsage(targetErr, platformErr)
	}
	p.Archs, archErr = postfix.ParseArchs(p.Platform, d.Arch)
	if p.Tokens, tokenErr = parseTokens(d.Pack, p.Target, p.Platform); tokenErr == nil {
		tokenErr = errors.Join(p.checkCombination(), p.checkImage(p.Base))
	}
	return p, asUsage(archErr, tokenErr, postfix.Check(p.Postfix), p.checkName())
}

func asUsage(problems ...error) error {
	problems = fault.Split(errors.Join(problems...))
	for i, problem := range problems {
		problems[i] = fault.Usagef("%w", problem)
	}
	return errors.Join(problems...)
}

func (p Package) checkCombination() error {
	has := p.Tokens.Has
	switch {
	case p.Platform == postfix.IOS:
		return fault.Usagef("iOS cannot be packaged: an app bundle needs Xcode, a provisioning profile and Apple's signing, " +
			"and the engine defines no package layout for it").
			Hintf("archive the app with Xcode; a server package still serves resources to iOS clients")
	case p.Target != postfix.Client && p.Platform != postfix.Windows && p.Platform != postfix.Linux:
		return fault.Usagef("%s has only the Client target, not %s", p.Platform, p.Target)
	case p.Target.IsTool() && !has(NoRes):
		return fault.Usagef("%s is a tool, which has no resource packs of its own", p.Target).Hintf("add the NoRes token")
	case has(Wix) && has(Lib):
		return fault.Usagef("Wix needs a program for its shortcuts, and Lib packages only a library")
	case has(Wix) && len(p.Archs) > 1:
		return fault.Usagef("Wix needs exactly one arch").Hintf("declare one package for each arch")
	case p.IsPortable() && has(Image):
		return fault.Usagef("Image brings its own libraries, and does not go with Portable or AppImage").Hintf("declare two packages")
	case p.IsPortable() && len(p.Archs) > 1:
		return fault.Usagef("Portable and AppImage need exactly one arch").Hintf("declare one package for each arch")
	case p.BundleID != "" && !has(App):
		return fault.Usagef("bundle_id applies only with the App token")
	case p.BundleID != "" && !macapp.IsID(p.BundleID):
		return fault.Usagef("bundle_id is %q, expected words of letters, digits and hyphens, such as com.example.game", p.BundleID)
	case p.MSIVersion != "" && !has(Wix):
		return fault.Usagef("msi_version applies only with the Wix token")
	}
	return nil
}

func (p Package) checkName() error {
	if p.Name != "" && !IsPlainName(p.Name) {
		return fault.Usagef("name %q cannot name a directory", p.Name)
	}
	return nil
}

// IsPlainName reports whether text can be one component of a path.
func IsPlainName(text string) bool {
	return strings.Trim(text, ". ") != "" && !strings.ContainsAny(text, `/\:`) && !strings.ContainsFunc(text, unicode.IsControl)
}
