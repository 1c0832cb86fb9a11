package msi

import (
	"strings"

	"github.com/google/uuid"
)

// flavorProperty keeps the flavor in the installer, for [Installer.Product].
const flavorProperty = "GameFlavor"

// WithFlavor returns a product that installs beside p and shares nothing with it. An empty flavor returns p.
// The flavor is letters and digits, so that it can be a part of a URI scheme.
func (p Product) WithFlavor(flavor string) Product {
	if flavor == "" {
		return p
	}
	p.Flavor, p.GameName, p.NiceName = flavor, p.name()+" "+flavor, p.NiceName+" "+flavor
	// Windows ignores the case of a folder, so flavors that differ only in case are one product.
	lower := strings.ToLower(flavor)
	if guidSyntax.MatchString(p.UpgradeCode) { // Check reports any other
		p.UpgradeCode = uuid.NewSHA1(uuid.MustParse(p.UpgradeCode), []byte(lower)).String()
	}
	if p.URIScheme != "" {
		p.URIScheme += "-" + lower
	}
	return p
}

// HasMarker reports whether the installer adds the [Marker]. That sends a client to the folder whose name
// was compiled into it, which all flavors would share. Without it, a client that is started by its file
// writes beside itself.
func (p Product) HasMarker() bool { return p.Flavor == "" }

// arguments are what shortcuts and links start the client with.
func (p Product) arguments() string {
	if p.HasMarker() {
		return ""
	}
	return `--Common.UserWritablePath "[LocalAppDataFolder]` + literal(p.NiceName) + `"`
}
