// Package steam lays a release out for SteamPipe: the content of each depot, and the scripts that steamcmd runs.
package steam

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/postfix"
)

// Depot is one package on Steam.
type Depot struct {
	Package string `json:"package"`
	ID      uint32 `json:"id"`
}

// App is what to upload.
type App struct {
	ID     uint32
	Depots []Depot
	// WithServer allows packages that are no clients. Whoever owns the depot can read their config.
	WithServer bool
}

// Check refuses depots that the release cannot fill.
func (a App) Check(r *release.Release) error {
	var problems []error
	seen := map[uint32]bool{}
	for _, depot := range a.Depots {
		switch p, found := r.Manifest.Package(depot.Package); {
		case seen[depot.ID]:
			problems = append(problems, fault.Usagef("depot %d is named twice", depot.ID))
		case !found:
			problems = append(problems, fault.Usagef("the release has no package %q", depot.Package).Hintf("it has: %s", strings.Join(r.PackageNames(), ", ")))
		case !postfix.Platform(p.Platform).IsDesktop():
			problems = append(problems, fault.Usagef("%s: is for %s, and Steam takes Windows, Linux and macOS", p.Name, p.Platform))
		case strings.ContainsAny(p.Name, `"*?`):
			problems = append(problems, fault.Usagef("%s: has a name that a SteamPipe script cannot hold", p.Name))
		case p.Target != string(postfix.Client) && !a.WithServer:
			problems = append(problems, fault.Usagef("%s: is no client, and whoever owns the depot could read its config and keys", p.Name).
				Hintf("pass --with-server if that is meant"))
		}
		seen[depot.ID] = true
	}
	return errors.Join(problems...)
}

// Export writes a verified release into a directory of its version below dir. It returns the slash path of the app's script there.
func Export(ctx context.Context, r *release.Release, app App, dir string, reporter progress.Reporter) (string, error) {
	version, err := release.VersionDir(r.Manifest.Version)
	if err != nil {
		return "", err
	}
	out, err := safefile.AddTo(dir)
	if err != nil {
		return "", err
	}
	defer out.Close()
	if err := claim(out, r, version); err != nil {
		return "", err
	}
	for _, depot := range app.Depots {
		if err := addContent(ctx, out, r, depot.Package, version, reporter); err != nil {
			return "", err
		}
	}
	for _, depot := range app.Depots {
		if err := addScript(out, path.Join(version, depotScriptName(depot)), depotScript(depot)); err != nil {
			return "", err
		}
	}
	script := path.Join(version, fmt.Sprintf("app_build_%d.vdf", app.ID))
	if err := addScript(out, script, appScript(app, r)); err != nil {
		return "", err
	}
	return script, out.Commit()
}

// claim marks a version's directory as this release's, so that no depot ever mixes two.
func claim(out *safefile.Additions, r *release.Release, version string) error {
	mark, text := path.Join(version, "identity.txt"), "sha256:"+r.Identity.String()+"\n"
	if entries, _ := os.ReadDir(out.Path(version)); len(entries) == 0 {
		return out.AddBytes(mark, []byte(text))
	}
	if old, _ := content.ReadText(out.Path(mark)); strings.TrimSpace(old) != strings.TrimSpace(text) {
		return fault.Inputf("%s: holds another release, or files that fopack did not write", out.Path(version)).
			Hintf("raise the version, or remove that directory; nothing was changed")
	}
	return nil
}

func contentDir(packageName string) string { return path.Join("content", packageName) }

func addContent(ctx context.Context, out *safefile.Additions, r *release.Release, name, version string, reporter progress.Reporter) error {
	dir := path.Join(version, contentDir(name))
	tree, err := r.Package(ctx, name)
	if err != nil || out.Has(dir) {
		return err
	}
	if _, err := os.Stat(out.Path(dir)); err == nil {
		return checkUnchanged(out.Path(dir), tree)
	}
	task := reporter.Start("writing "+name, content.TotalSize(tree.Files))
	defer task.Done()
	for _, file := range tree.Files {
		file.Executable = file.Runs // a copy of the release may have lost its modes
		err := out.Add(path.Join(dir, file.Path), file.Mode(), func(to *os.File) error { return release.CopyListed(ctx, to, file, task.Add) })
		if err != nil {
			return err
		}
	}
	return nil
}

// checkUnchanged looks at what an earlier export left. The script uploads all of it, so a game that ran there must not add to it.
func checkUnchanged(dir string, tree release.Tree) error {
	files, err := content.List(dir)
	if err != nil {
		return err
	}
	changed := func(name string) error {
		return fault.Inputf("%s: %s is not as in the release", dir, name).Hintf("remove that directory, and export again")
	}
	for _, file := range files {
		listed, _ := tree.Find(file.Path)
		if file, err = file.Hashed(); err != nil {
			return err
		} else if file.SHA256 != listed.SHA256 {
			return changed(file.Path)
		}
	}
	for _, listed := range tree.Files {
		if _, found := content.Find(files, listed.Path); !found {
			return changed(listed.Path)
		}
	}
	return nil
}
