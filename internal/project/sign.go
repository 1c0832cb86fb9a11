package project

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// Sign says how a release is signed.
type Sign struct {
	Key          string        `yaml:"key"` // a file, env://NAME, a KMS URI or Keyless
	Sigstore     *Sigstore     `yaml:"sigstore"`
	Authenticode *Authenticode `yaml:"authenticode"`
	MacOS        *MacOS        `yaml:"macos"`
}

// Sigstore points keyless signing at a private deployment.
type Sigstore struct {
	Fulcio string `yaml:"fulcio"`
	Rekor  string `yaml:"rekor"`
}

// Authenticode says how Windows binaries and installers are signed: with a key, or by a hook alone.
type Authenticode struct {
	Key         string `yaml:"key"` // PEM, PKCS#12, env://NAME or a KMS URI
	Certificate string `yaml:"certificate"`
	Timestamp   List   `yaml:"timestamp"` // RFC 3161 servers, or NoTimestamp
	Hook        string `yaml:"hook"`
	// ThirdParties says what happens to the unsigned libraries of others: "sign", the default, or LeaveThirdParties.
	ThirdParties string `yaml:"third_parties"`
}

// LeaveThirdParties ships them unsigned.
const LeaveThirdParties = "leave"

// MacOS names a program that signs a Mach-O file in place.
type MacOS struct {
	Hook string `yaml:"hook"`
}

func (c *checker) sign(key string, s *Sign) {
	c.needed(key+".key", s.Key)
	c.notKeyMaterial(key+".key", s.Key)
	if s.Key != Keyless {
		c.resolve(&s.Key)
		if s.Sigstore != nil {
			_ = c.problemf(key+".sigstore", "applies only to key: %s", Keyless)
		}
	}
	if s.MacOS != nil {
		c.needed(key+".macos.hook", s.MacOS.Hook)
		c.resolve(&s.MacOS.Hook)
	}
	if s.Authenticode != nil {
		c.authenticode(key+".authenticode", s.Authenticode)
	}
}

// notKeyMaterial keeps a pasted key out of the error that a missing file of that name would give.
func (c *checker) notKeyMaterial(key, value string) {
	if strings.Contains(value, "-----BEGIN") {
		_ = c.problemf(key, "holds a key, expected where to find one").Hintf("give a file's path, or env://NAME")
	}
}

func (c *checker) authenticode(key string, a *Authenticode) {
	c.notKeyMaterial(key+".key", a.Key)
	c.resolve(&a.Key, &a.Certificate, &a.Hook)
	if !slices.Contains([]string{"", "sign", LeaveThirdParties}, a.ThirdParties) {
		_ = c.problemf(key+".third_parties", "is %q, expected sign or %s", a.ThirdParties, LeaveThirdParties)
	}
	if a.Hook != "" {
		if a.Key != "" || a.Certificate != "" || len(a.Timestamp) > 0 && !slices.Equal(a.Timestamp, List{NoTimestamp}) {
			_ = c.problemf(key+".hook", "signs by itself, so key, certificate and timestamp servers do not apply")
		}
		return
	}
	c.needed(key+".key", a.Key)
	if len(a.Timestamp) == 0 {
		_ = c.problemf(key+".timestamp", "is missing").
			Hintf("list RFC 3161 servers; with 'timestamp: %s', signatures stop being valid when the certificate expires", NoTimestamp)
	}
	if slices.Equal(a.Timestamp, List{NoTimestamp}) {
		return
	}
	for i, server := range a.Timestamp {
		if address, err := url.Parse(server); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
			// The value is not shown: a URL may hold a password.
			_ = c.problemf(fmt.Sprintf("%s.timestamp[%d]", key, i), "is not an http:// or https:// URL")
		}
	}
}
