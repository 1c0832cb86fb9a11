package delta

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/update/install"
	"github.com/fopack/fopack/signing"
)

// ApplyOptions are the settings of Apply.
type ApplyOptions struct {
	Key      *signing.PublicKey
	Root     string // the client's writable root, as in install.Options
	CacheDir string // as in install.Options
	Jobs     int    // 0 for every core
	Reporter progress.Reporter
	Disk     install.Disk // nil for the real one
	// KeepOtherRuntime is for a caller that checks and mends the rest of the client itself: a runtime
	// that the delta cannot build on is kept, and the packs that it leaves alone are not searched for damage.
	KeepOtherRuntime bool
	// RuntimesOnly leaves the packs alone, which the engine's updater may have taken further.
	RuntimesOnly bool
	// Embedded, if set, is Created.Embedded. With it a runtime that has other embedded resources is a base too.
	Embedded *content.File
}

// A Method is the way in which a unit was brought up to date.
type Method string

// The methods, which are those of the engine's updater.
const (
	Patched  Method = "patched"  // a commit was appended to the pack's patch
	Replaced Method = "replaced" // the file was replaced whole
)

// A Written is a file that Apply brought up to date.
type Written struct {
	Name   string `json:"name"`
	Method Method `json:"method"`
	// Result is the digest that it was checked against, which for a pack is its PackDigest.
	Result content.Digest `json:"-"`
}

// Applied is the result of Apply. Written is empty if the client was up to date.
type Applied struct {
	BuildName string    `json:"build_name"`
	Target    string    `json:"target"`
	From      string    `json:"from,omitempty"`
	To        string    `json:"to,omitempty"`
	Written   []Written `json:"written"`
	// KeptRuntime says that the runtime is not the new version's, and stays as the engine's updater would let it.
	KeptRuntime bool `json:"kept_runtime"`
	// Others are the package's other programs that still need their runtimes from the delta.
	Others []string `json:"other_programs,omitempty"`
}

// Apply brings the client whose executable is at exePath up to date with a delta.
//
// It checks the signature, then the client, and then every result, before it
// changes a file. After that each unit is replaced whole or not at all, and a
// later call finishes what an interrupted one began.
func Apply(ctx context.Context, deltaPath, exePath string, options ApplyOptions) (applied *Applied, err error) {
	file, err := content.Stat(deltaPath, deltaPath)
	if err != nil {
		return nil, err
	}
	err = file.Read(func(delta *content.Reader) error {
		header, err := authenticate(delta.SectionReader, options.Key)
		if err != nil {
			return fault.In(deltaPath, err)
		}
		applied, err = signedDelta{header: header, delta: delta, path: deltaPath, options: options}.apply(ctx, exePath)
		return err
	})
	return applied, err
}

// A signedDelta has passed authenticate.
type signedDelta struct {
	header  *Header
	delta   io.ReaderAt
	path    string
	options ApplyOptions
	// behind says that a pack was found at the delta's base, so the client is no newer than the delta.
	behind bool
}

// locate finds a program that the delta is for.
func (d signedDelta) locate(exePath string) (install.Client, error) {
	client, err := install.Locate(exePath, d.header.BuildNames...)
	if err != nil {
		return client, err
	}
	if err := client.Host.ChooseBuildName(d.header.BuildNames); err != nil {
		return client, fault.In(exePath, err)
	}
	own := client.Host.BuildName
	if !slices.Contains(d.header.BuildNames, own) || !slices.Contains(client.Host.UpdateTargets, d.header.Target) {
		return client, fault.Inputf("%s: is for %s on %s, and %s is %s on %s", d.path,
			strings.Join(d.header.BuildNames, ", "), d.header.Target, exePath, own, client.Target)
	}
	return client, nil
}

// apply updates one program with the packs, and then the runtimes of the programs
// that share them. One that was left behind could take no later delta.
func (d signedDelta) apply(ctx context.Context, exePath string) (*Applied, error) {
	client, err := d.locate(exePath)
	if err != nil {
		return nil, err
	}
	own := client.Host.BuildName
	applied := &Applied{BuildName: own, Target: d.header.Target, From: d.header.From, To: d.header.To}
	first := &application{signedDelta: d, withPacks: !d.options.RuntimesOnly}
	if applied.Written, err = first.run(ctx, client); err != nil {
		return nil, err
	}
	applied.KeptRuntime, d.behind = first.keptRuntime, first.behind
	for _, name := range d.header.BuildNames {
		hasNewRuntime := func(p Unit) bool { return p.Kind == Native && p.hasResult() && p.isFor(name) }
		if name == own || !slices.ContainsFunc(d.header.Units, hasNewRuntime) {
			continue
		}
		if err := d.updateOther(ctx, client, name, applied); err != nil {
			return nil, err
		}
	}
	return applied, nil
}

// updateOther passes over a program that a player has removed or renamed, or that is at another version.
func (d signedDelta) updateOther(ctx context.Context, beside install.Client, name string, applied *Applied) error {
	other, err := install.Locate(filepath.Join(beside.Dir, name+beside.Platform().ExecutableExt()))
	if err != nil || other.Host.BuildName != name || !slices.Contains(other.Host.UpdateTargets, d.header.Target) {
		d.options.Reporter.Infof("the delta also holds the runtime of %s; if that program has another name here, apply it there too", name)
		applied.Others = append(applied.Others, name)
		return nil //nolint:nilerr // the program is not there
	}
	a := &application{signedDelta: d}
	written, err := a.run(ctx, other)
	if err != nil && ctx.Err() == nil && fault.KindOf(err) == fault.Input {
		d.options.Reporter.Warnf("%s keeps its runtime: %v", name, err)
		applied.Others = append(applied.Others, name)
		return nil
	}
	if a.keptRuntime {
		applied.Others = append(applied.Others, name)
		if !d.options.KeepOtherRuntime {
			d.options.Reporter.Infof("%s keeps its runtime, as it would when the game updates itself", name)
		}
	}
	applied.Written = append(applied.Written, written...)
	return err
}

// authenticate returns the header of a delta whose every byte key vouches for.
func authenticate(delta *io.SectionReader, key *signing.PublicKey) (*Header, error) {
	header, statement, err := readEnvelope(delta, delta.Size())
	if err != nil {
		return nil, err
	}
	if err := key.VerifyPayload(payloadType, header.signed, header.signature); err != nil {
		return nil, fault.Inputf("%w: the delta was changed, or was not signed by key %s", err, key.Fingerprint())
	}
	if err := header.parse(statement, delta.Size()); err != nil {
		return nil, err
	}
	body, err := content.DigestOf(io.NewSectionReader(delta, header.bodyOffset, delta.Size()-header.bodyOffset))
	if err == nil && body != header.Body {
		err = damaged("its body does not have the SHA-256 that was signed")
	}
	return header, err
}

// An application is the update of one program.
type application struct {
	signedDelta
	install   *install.Install
	withPacks bool
	// keptRuntime says that the runtime and its symbols are of another version, and stay.
	keptRuntime bool

	// catalogs holds, by number, those that are known; one that the client no longer has is nil.
	catalogs []catalog
	pending  []*update
	temps    []*install.Temp // to be removed, unless they were committed or a later run needs them
}

// An update is a unit that is not at its result yet.
type update struct {
	Unit
	index int
	// lenders are the units whose present content it is made from, and which must therefore outlast it.
	lenders []int
	// temp is the finished file, if the unit is replaced whole and that is written already.
	temp *install.Temp
}

func (a *application) hold(ctx context.Context, client install.Client) (err error) {
	a.install, err = client.Open(ctx, install.Options{
		Root: a.options.Root, CacheDir: a.options.CacheDir, Reporter: a.options.Reporter, Disk: a.options.Disk,
		MendsRuntime: a.options.KeepOtherRuntime,
	})
	return err
}

func (a *application) run(ctx context.Context, client install.Client) ([]Written, error) {
	if err := a.hold(ctx, client); err != nil {
		return nil, err
	}
	defer a.install.Close()
	defer a.removeTemps()
	if err := a.survey(ctx); err != nil {
		return nil, err
	}
	if err := a.prepare(ctx); err != nil {
		return nil, err
	}
	written, err := a.commit(ctx)
	if err != nil {
		return nil, err
	}
	a.removeTemps()
	return written, errors.Join(a.install.RemovePackTemps(nil), a.copyHostSymbols())
}

func (a *application) covers(unit Unit) bool {
	return unit.isFor(a.install.Host.BuildName) && (a.withPacks || unit.Kind == Native)
}

func (a *application) disk() install.Disk {
	return cmp.Or[install.Disk](a.options.Disk, install.System{})
}

// open takes charge of a temporary file and empties it.
func (a *application) open(temp *install.Temp, err error) (*install.Temp, error) {
	if err != nil {
		return nil, err
	}
	a.temps = append(a.temps, temp)
	return temp, temp.Truncate(0)
}

func (a *application) removeTemps() {
	for _, temp := range a.temps {
		_, _ = temp.Close(), a.disk().Remove(temp.Path) // both fail for one that was committed
	}
	a.temps = nil
}
