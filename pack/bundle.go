package pack

import (
	"cmp"
	"image"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/macapp"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/icon"
	"github.com/fopack/fopack/internal/release"
)

// appIcon returns the game's icon. One that was meant for another system and cannot be converted gives way to a generic one.
func (p *planner) appIcon() image.Image {
	const key, maxSize = "Packaging.AppIcon", 64 << 20
	diskPath := p.game.file(key)
	if diskPath == "" {
		return icon.Generic()
	}
	var data []byte
	file, err := content.Stat("", diskPath)
	if err == nil {
		err = content.CheckNoPointers(p.ctx, []content.File{file})
	}
	if err == nil {
		data, err = file.ReadAtMost(maxSize)
	}
	if err != nil {
		p.failInGame(p.game.main.Problemf(key, "cannot be read: %w", err))
		return icon.Generic()
	}
	picture, err := icon.Decode(data)
	if err != nil {
		p.warnf("%s: %v, so Linux and macOS get a generic icon", diskPath, err)
		return icon.Generic()
	}
	return picture
}

func (p *plan) shownName() string {
	return strings.TrimSpace(p.Project.NiceName + " " + p.Profile.Flavor)
}

// shownVersion is the one that a desktop shows. A part has no release.json, so it may be the first to ask.
func (p *planner) shownVersion(pkg *plannedPackage) string {
	if p.game.version == "" {
		p.readTitle()
	}
	return p.installerTitle(pkg, fomain.GameVersionKey)
}

func (p *planner) planBundle(pkg *plannedPackage) macapp.Bundle {
	program := pkg.variants()[0].Base(p.names())
	return macapp.Bundle{
		Name: p.shownName(), ID: cmp.Or(pkg.BundleID, macapp.DefaultID(strings.TrimSpace(program+" "+p.Profile.Flavor))),
		Version: p.shownVersion(pkg), Program: program, OwnFolder: p.Profile.Flavor != "", Icon: p.appIcon(),
	}
}

// arrange turns a package's files into the members of one of its artifacts.
func (build *builder) arrange(box container, files []content.File) (_ []content.File, err error) {
	if box.Arrange != nil {
		files, err = box.Arrange(files)
	}
	if err == nil && box.Kind.Sealed && build.signers.macOS != nil {
		files, err = build.seal(files)
	}
	return files, fault.In(box.Path, err)
}

// seal hands a copy of a bundle to the macOS hook, and returns the bundle with what that added.
// The hook may change nothing: the game's files must stay those that the server sends.
func (build *builder) seal(files []content.File) ([]content.File, error) {
	top, _, _ := strings.Cut(files[0].Path, "/")
	isSeal := func(file content.File) bool { return macapp.IsSeal(strings.TrimPrefix(file.Path, top+"/")) }
	files = slices.DeleteFunc(slices.Clone(files), isSeal)
	content.Sort(files)
	scratch, err := os.MkdirTemp(build.staging.Scratch, "")
	if err != nil {
		return nil, err
	}
	if err := (release.Tree{Files: files}).CopyTo(build.ctx, scratch); err != nil {
		return nil, err
	}
	if err := build.signers.macOS.Run(build.ctx, filepath.Join(scratch, top)); err != nil {
		return nil, err
	}
	found, err := content.List(filepath.Join(scratch, top))
	if err != nil {
		return nil, err
	}
	var added []content.File
	for _, file := range found {
		if file, err = file.Named(top + "/" + file.Path).Hashed(); err != nil {
			return nil, err
		}
		before, existed := content.Find(files, file.Path)
		if before, err = before.Hashed(); err != nil {
			return nil, err
		}
		if !existed && isSeal(file) {
			added = append(added, file)
		} else if !existed || before.SHA256 != file.SHA256 {
			return nil, fault.Inputf("the macOS hook wrote %s, and may only add the bundle's seal", file.Path).
				Hintf("the code inside is signed already, so sign the bundle without --deep")
		}
	}
	if len(found) != len(files)+len(added) {
		return nil, fault.Inputf("the macOS hook removed files from the bundle")
	}
	if _, sealed := content.Find(added, top+"/"+macapp.SealFile); !sealed {
		return nil, fault.Inputf("the macOS hook succeeded, but left no %s", macapp.SealFile).Hintf("it is given %s as a directory, and must sign that too", top)
	}
	files = append(files, added...)
	content.Sort(files)
	return files, nil
}
