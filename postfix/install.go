package postfix

import (
	"path"
	"strings"
)

// The names of the files in a client's install, and of those that an update leaves there.
const (
	PackExtension = ".fores"
	// PatchExtension ends the patch that an update lays beside a pack.
	PatchExtension = ".patch" + PackExtension
	// SymbolsExtension follows the stem of a program, and the whole name of a runtime.
	SymbolsExtension = ".pdb"
	// InstalledMarker beside the program makes a client write to its per-user root.
	InstalledMarker = "INSTALLED"
	// TempPrefix starts a file that an update is still fetching.
	TempPrefix = "~"
	// StagingSuffix ends a checked native file that waits to replace the live one.
	StagingSuffix = "-staging"
	// BackupSuffix ends a file that is in use, and was moved aside for its successor.
	BackupSuffix = ".fobackup"
	// SelectorSuffix ends the file that tells an installed host which runtime to load.
	SelectorSuffix = ".path"

	// PackIndex is the merged catalog that the engine's updater writes beside the packs when it is done.
	PackIndex = "Resources.foindex"
)

// IsPack tells a pack by its name. A pack's patch is none.
func IsPack(name string) bool {
	return strings.HasSuffix(name, PackExtension) && !strings.HasSuffix(name, PatchExtension)
}

// PatchOf returns the name of a pack's patch.
func PatchOf(pack string) string { return strings.TrimSuffix(pack, PackExtension) + PatchExtension }

// UpdateFiles lists every file that updating can create for a pack or a program of a Windows install, by its slash path.
func UpdateFiles(installed string) []string {
	dir, name := path.Split(installed)
	if strings.HasSuffix(installed, PackExtension) {
		return []string{installed, installed + BackupSuffix, dir + TempPrefix + name, PatchOf(installed), dir + PackIndex}
	}
	program, ok := strings.CutSuffix(installed, Windows.ExecutableExt())
	if !ok || dir != "" {
		return nil
	}
	runtime := program + Windows.LibraryExt()
	paths := []string{runtime + SelectorSuffix}
	for _, native := range []string{runtime, runtime + SymbolsExtension, program + SymbolsExtension} {
		paths = append(paths, native, native+BackupSuffix, TempPrefix+native, native+StagingSuffix, native+StagingSuffix+BackupSuffix)
	}
	return paths
}
