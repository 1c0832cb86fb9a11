package delta

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release/versions"
	"github.com/fopack/fopack/postfix"
)

// ErrDoesNotFit marks the refusal of a client that is at another version than a delta needs, or damaged.
var ErrDoesNotFit = errors.New("the delta does not fit the client")

// A misfit keeps the words of its cause, and is an ErrDoesNotFit.
type misfit struct{ error }

func (m misfit) Unwrap() error      { return m.error }
func (misfit) Is(target error) bool { return target == ErrDoesNotFit }

func misfitf(format string, args ...any) error {
	return misfit{fault.Inputf(format, args...).Hintf("nothing was changed; use the delta for this client's version, or let the game update itself")}
}

func wrongBase(name string, problem error) error {
	switch {
	case errors.Is(problem, fs.ErrNotExist):
		return misfitf("%s: is missing from the client", name)
	case problem == nil:
		return misfitf("%s: the client has another version than the one that this delta starts from", name)
	case fault.KindOf(problem) != fault.Input:
		return problem
	}
	return misfitf("%s: %w", name, problem)
}

func (p Unit) isSymbols() bool {
	return p.Kind == Native && strings.HasSuffix(p.Name, postfix.SymbolsExtension)
}

func (p Unit) isRuntime() bool { return p.Kind == Native && !p.isSymbols() }

// judgeRuntime decides on a runtime that is neither the delta's base nor its result, as the engine's
// updater leaves one. It sets keptRuntime, or reports that the runtime will do as a base, or neither.
func (a *application) judgeRuntime(unit Unit, f finding) (isBase bool) {
	mayKeep := f.problem == nil && a.install.Program != a.install.Host && a.staysCompatible(unit)
	if f.problem == nil && unit.source != wholeFile && a.hasSource(unit) {
		// Where the delta changes no code, a newer runtime looks like an older one.
		order, known := versions.Compare(a.install.Program.Config.Get(fomain.GameVersionKey), a.header.To)
		if !unit.sameCode || a.behind || known && order < 0 || !mayKeep {
			return true
		}
	}
	a.keptRuntime = mayKeep || a.options.KeepOtherRuntime
	return false
}

func (a *application) hasSource(unit Unit) bool {
	hash := sha256.New()
	file, err := a.native(unit)
	if err == nil {
		err = file.Read(func(r *content.Reader) error { return unit.source.writeWith(hash, r.SectionReader, a.options.Embedded) })
	}
	return err == nil && content.Digest(hash.Sum(nil)) == unit.sourceDigest
}

// staysCompatible reports whether a server of the new version would let the client keep its runtime.
// Where no config tells the string, a delta that changes no code has not changed it either.
func (a *application) staysCompatible(unit Unit) bool {
	want := a.header.Compatibility
	return a.header.Version > 1 && a.install.Settings().Compatibility == want && (want != "" || unit.State == Kept || unit.sameCode)
}

// checkNotAhead refuses a client that says that it is newer than both ends of the delta.
func (a *application) checkNotAhead() error {
	configs := []*fomain.Config{a.install.Program.Config}
	if !a.options.RuntimesOnly {
		configs = append(configs, a.install.Settings().Config)
	}
	for _, config := range configs {
		version := config.Get(fomain.GameVersionKey)
		if !slices.ContainsFunc([]string{a.header.From, a.header.To}, func(end string) bool {
			order, known := versions.Compare(version, end)
			return !known || order <= 0
		}) {
			return misfitf("the client is at version %q, and the delta leads back to %q", version, a.header.To)
		}
	}
	return nil
}
