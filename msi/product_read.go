package msi

import (
	"errors"
	"io"
	"strings"
)

// Product returns what [Write] was given to make the installer, so that it can be made again around other files.
func (in *Installer) Product() (Product, error) {
	properties, propertyErr := lookupTable(in.db, "Property", "Property", "Value")
	folders, folderErr := lookupTable(in.db, "Directory", "Directory", "DefaultDir")
	shortcuts, shortcutErr := in.db.query("Shortcut", "Target")
	registry, registryErr := in.db.query("Registry", "Key", "Name")
	actions, actionErr := lookupTable(in.db, "InstallExecuteSequence", "Action", "Condition")
	if err := errors.Join(propertyErr, folderErr, shortcutErr, registryErr, actionErr); err != nil {
		return Product{}, err
	}
	p := Product{
		GameName: in.Name, NiceName: longName(folders[installDir]), Version: in.Version, UpgradeCode: strings.Trim(in.UpgradeCode, "{}"),
		Arch: map[string]string{"Intel": "win32", "x64": "win64", "Arm64": "arm64"}[in.Platform], Flavor: properties[flavorProperty],
		alwaysRollsBack: actions[disableRollback] == "",
	}
	for _, file := range in.Files {
		if base, isProgram := strings.CutSuffix(file.Path, ".exe"); isProgram && len(shortcuts) > 0 && shortcuts[0][0] == programTarget(base) {
			p.MainBase = base
		}
	}
	if p.MainBase == "" {
		return p, errors.New("its shortcuts start none of its programs, so fopack did not write it")
	}
	for _, value := range registry {
		if scheme, isClass := strings.CutPrefix(value[0], classesKey); isClass && value[1] == protocolValue {
			p.URIScheme = scheme
		}
	}
	if properties["ARPPRODUCTICON"] == "" {
		return p, nil
	}
	icon, err := in.db.container.OpenStream(streamName("Icon." + iconName))
	if err == nil {
		p.Icon, err = io.ReadAll(io.NewSectionReader(icon, 0, icon.Size))
	}
	return p, err
}
