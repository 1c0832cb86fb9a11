package pack

import (
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
)

// addPayloads takes the runtimes that a server offers and no package holds.
func (u *unpacking) addPayloads(server *contents.Package) {
	for _, target := range server.ServedTargets() {
		platform, arch, known := postfix.ParseUpdateTarget(target)
		if !known {
			continue
		}
		packs, _ := server.Served(target)
		if entry := u.clientEntry(postfix.Entry{Target: postfix.Client, Platform: platform, Arch: arch}); !platform.IsDesktop() && !slices.Contains(u.entries, entry) {
			u.addBuilt(entry, postfix.Variant{Target: postfix.Client}.Input(u.names()), true)
			u.addManaged(entry, packs)
		}
		payloads := server.Payloads(target)
		for _, file := range payloads.Files {
			base, isRuntime := strings.CutSuffix(file.Path, platform.LibraryExt())
			variant, isNamed := clientVariant(base, u.names())
			if !isRuntime || !isNamed {
				continue
			}
			entry := u.clientEntry(postfix.Entry{Target: postfix.Client, Platform: platform, Arch: arch, Profiling: variant.Profiling, Postfix: variant.Postfix})
			if u.seen[file.SHA256] && !slices.Contains(u.entries, entry) {
				continue // the other machine of a universal runtime
			}
			u.addVariant(entry, variant, payloads)
			u.addManaged(entry, packs)
		}
	}
}

// clientEntry returns the known entry whose payloads are named as those of another, or else that one.
func (u *unpacking) clientEntry(like postfix.Entry) postfix.Entry {
	for _, entry := range u.entries {
		if entry.Target == postfix.Client && entry.UpdateTarget() == like.UpdateTarget() && entry.Postfix == like.Postfix &&
			(entry.Profiling == postfix.NoProfiling) == (like.Profiling == postfix.NoProfiling) {
			return entry
		}
	}
	return like
}

// clientVariant undoes postfix.Variant.Base. A name does not tell the two profilers apart, and neither does an update.
func clientVariant(base string, names postfix.Names) (postfix.Variant, bool) {
	variant := postfix.Variant{Target: postfix.Client}
	rest, isNamed := strings.CutPrefix(base+"_", names.Nice+"_")
	cut := func(word string) (found bool) {
		rest, found = strings.CutPrefix(rest, word+"_")
		return found
	}
	if cut(string(postfix.Headless)) {
		variant.Role = postfix.Headless
	}
	if cut("Profiling") {
		variant.Profiling = postfix.TotalProfiling
	}
	variant.OpenGL = cut("OpenGL")
	variant.Postfix = strings.TrimSuffix(rest, "_")
	return variant, isNamed && postfix.Check(variant.Postfix) == nil
}
