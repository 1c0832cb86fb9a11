package postfix

// Names are a game's two file name stems.
type Names struct {
	Dev  string // starts the build's file names: "TLA"
	Nice string // what players see: "FOnlineTLA"
}

// Role is a flavour of a client or a server that has its own executable.
type Role string

// The roles. Headless applies to clients and servers, the last two to servers.
const (
	Plain    Role = ""
	Headless Role = "Headless"
	Service  Role = "Service"
	Daemon   Role = "Daemon"
)

// OpenGLLine goes before the config of an OpenGL variant.
const OpenGLLine = "Render.ForceOpenGL=1"

// ResourcesPathKey is the setting that goes first in the patched config of the current layout.
const ResourcesPathKey = "Common.ResourcesPath"

// RuntimeExport is the function through which a host enters its runtime.
const RuntimeExport = "FO_QueryClientRuntimeExports"

// Variant is one packaged program.
type Variant struct {
	Target    Target
	Role      Role
	Lib       bool // a library stands in for the executable
	Profiling Profiling
	OpenGL    bool
	Postfix   string
}

// Input is the name, without extension, of the entry's file that the program
// is made from. Its PDB and build hash have the same stem.
func (v Variant) Input(names Names) string {
	return names.Dev + "_" + string(v.Target) + when(v.Lib, "Lib") + string(v.Role)
}

// HasRuntime reports whether the program, on a desktop, is a host that loads
// a runtime library.
func (v Variant) HasRuntime() bool { return v.Target == Client && !v.Lib }

// RuntimeInput is like Input, for a client's runtime library.
func (v Variant) RuntimeInput(names Names) string {
	v.Lib = true
	return v.Input(names)
}

// Base is the packaged file's name without extension, and the build name that
// is patched into it. A client asks the server for payloads of this name.
func (v Variant) Base(names Names) string {
	profiling := when(v.Profiling != NoProfiling, "Profiling")
	if v.Target == Client {
		return joinParts("_", names.Nice, string(v.Role), profiling, when(v.OpenGL, "OpenGL"), v.Postfix)
	}
	return joinParts("_", names.Dev, string(v.Target)+string(v.Role)+when(v.Lib, "Lib"), profiling)
}

// Payloads lists every client variant that can be made from a client entry,
// plain first: a server stages a runtime for each. hasOpenGL says whether the
// engine has the OpenGL variant. Only desktops have payloads.
func (e Entry) Payloads(hasOpenGL bool) []Variant {
	if !e.Platform.IsDesktop() {
		return nil
	}
	var variants []Variant
	for _, role := range []Role{Plain, Headless} {
		variant := Variant{Target: Client, Role: role, Profiling: e.Profiling, Postfix: e.Postfix}
		variants = append(variants, variant)
		if hasOpenGL && e.Platform == Windows {
			variant.OpenGL = true
			variants = append(variants, variant)
		}
	}
	return variants
}

// PackageDir is the name of a package's directory, and the stem of its
// archives. An empty config, the root one, adds nothing to the name.
func PackageDir(names Names, target Target, platform Platform, config, postfix string) string {
	last := string(platform)
	if platform == Windows {
		last = when(postfix != config, postfix)
	}
	return joinParts("-", names.Dev, string(target), when(config != string(target), config), last)
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
