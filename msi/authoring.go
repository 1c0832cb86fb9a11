package msi

import (
	"bytes"
	"strings"

	"github.com/google/uuid"
	gomsi "go.digitalxero.dev/go-msi"

	"github.com/fopack/fopack/postfix"
)

const (
	installDir  = "INSTALLDIR"
	mainFeature = "MainProgram"
	menuDir     = "GameMenuFolder"
	iconName    = "AppIcon.ico"
	classesKey  = `Software\Classes\`
	// disableRollback is a standard action.
	disableRollback = "DisableRollback"
	// protocolValue marks a class as a URI scheme.
	protocolValue = "URL Protocol"
	// placeholderName stands in for the game's name where only ANSI text fits.
	placeholderName = "Game"
	// unsetGUID stands in until identify has seen the finished contents.
	unsetGUID = "{00000000-0000-0000-0000-000000000000}"
)

func braced(id uuid.UUID) string { return "{" + strings.ToUpper(id.String()) + "}" }

// authorDatabase returns the product's database, as yet without files.
func authorDatabase(p Product) (*database, error) {
	written, err := authorWithGoMSI(p)
	if err != nil {
		return nil, err
	}
	_, db, err := readDatabase(written)
	if err != nil {
		return nil, err
	}
	// go-msi would refuse a name that its own summary cannot hold.
	db.tables["Property"].set("ProductName", "Value", p.name())
	db.tables["Property"].set("Manufacturer", "Value", p.name())
	db.tables["Directory"].remove("INSTALLFOLDER") // go-msi's default, unused here
	db.tables["Feature"].set(mainFeature, "Feature_Parent", "Complete")
	db.tables["File"].rows, db.tables["Media"].rows = nil, nil
	adaptStockDialogs(db)
	if !p.alwaysRollsBack {
		limitRollback(db)
	}
	return db, nil
}

func authorWithGoMSI(p Product) ([]byte, error) {
	upgradeCode, err := uuid.Parse(p.UpgradeCode)
	if err != nil {
		return nil, err
	}
	// The tests validate the finished installer; this one is only its first half.
	b := gomsi.NewPackage().WithSkipValidation().
		WithProductName(placeholderName).WithManufacturer(placeholderName).WithVersion(p.Version).
		WithProductCode(unsetGUID).WithUpgradeCode(braced(upgradeCode)).
		WithPlatform(p.platform()).WithAllUsers(false).WithProperty("ARPNOMODIFY", "1")
	// The old release goes first, inside the transaction, so that a failed upgrade brings it back.
	b.MajorUpgrade().AllowSameVersionUpgrades().RemoveAfter("InstallInitialize").
		DowngradeErrorMessage("A newer version is already installed.")
	b.Feature("Complete").WithLevel(1)
	b.Feature(mainFeature).WithLevel(1)
	if len(p.Icon) > 0 {
		b.Icon(iconName, gomsi.FileSourceFromBytes(p.Icon)).WithProperty("ARPPRODUCTICON", iconName)
	}
	if p.Flavor != "" {
		b.WithProperty(flavorProperty, p.Flavor)
	}
	authorComponents(b, p)
	authorRememberedDirectory(b, p)
	authorReinstall(b)
	authorDialogs(b, p)
	built, err := b.Build()
	if err != nil {
		return nil, err
	}
	var written bytes.Buffer
	err = built.WriteMSI(&written)
	return written.Bytes(), err
}

// authorComponents declares the shortcuts and registry values. In a per-user
// installer, each component's key path must be a value under HKCU.
func authorComponents(b gomsi.PackageBuilder, p Product) {
	root := b.RootDirectory("TARGETDIR", "SourceDir")
	install := root.Subdirectory("LocalAppDataFolder", ".").Subdirectory(installDir, p.NiceName)
	root.Subdirectory("ProgramMenuFolder", ".").Subdirectory(menuDir, p.shortcutName())
	root.Subdirectory("DesktopFolder", ".")
	component := func(dir gomsi.DirectoryBuilder, id, key, name, value string) gomsi.ComponentBuilder {
		c := dir.Component(id).AssociateToFeature(mainFeature)
		c.RegistryKey(gomsi.RegistryRootHKCU, key).Value(name, value).AsKeyPath()
		return c
	}

	// The file makes go-msi write the File and Media tables; authorDatabase empties them.
	component(install, "InstallLocation", p.locationKey(), "InstallLocation", "[INSTALLDIR]").
		WithFile(postfix.InstalledMarker, gomsi.FileSourceFromBytes([]byte{0})).WithVersion("")

	program := programTarget(p.MainBase)
	for _, place := range []struct{ name, dir string }{{"StartMenu", menuDir}, {"Desktop", "DesktopFolder"}} {
		key := `Software\Microsoft\` + p.gameKey()
		component(b.Directory(place.dir), place.name+"Shortcut", key, place.name+"Installed", "#1").
			Shortcut(p.shortcutName(), program).InDirectory(place.dir).WorkingDirectory(installDir).Arguments(p.arguments())
	}

	if p.URIScheme != "" {
		key, command := classesKey+p.URIScheme, strings.TrimSpace(`"`+program+`" `+p.arguments())
		component(install, "UriScheme", key, "", "URL:"+p.URIScheme+" Protocol").
			WithRegistry(gomsi.RegistryRootHKCU, key, protocolValue, "").
			WithRegistry(gomsi.RegistryRootHKCU, key+`\shell\open\command`, "", command+` --DeepLinkUri "%1"`)
	}
}

func programTarget(base string) string { return "[INSTALLDIR]" + literal(base) + ".exe" }

// authorRememberedDirectory makes upgrades, repairs and removal find a folder that the player chose.
func authorRememberedDirectory(b gomsi.PackageBuilder, p Product) {
	b.Search("PREVIOUSINSTALLDIR").InRegistry(gomsi.RegistryRootHKCU, p.locationKey(), "InstallLocation").AsDirectory()
	b.WithProperty("SecureCustomProperties", "INSTALLDIR;PREVIOUSINSTALLDIR")
	setEarly(b, installDir, "[PREVIOUSINSTALLDIR]", "PREVIOUSINSTALLDIR AND (Installed OR NOT INSTALLDIR)")
	b.CustomAction("SetARPINSTALLLOCATION").SetProperty("ARPINSTALLLOCATION", "[INSTALLDIR]").
		ScheduleAfter(gomsi.InstallExecuteSequence, "CostFinalize", "")
}

// authorReinstall makes every run but a removal write every file. By default
// Windows keeps a file that is newer or was changed, as a self-updated one is,
// and does nothing when an installer is run a second time.
func authorReinstall(b gomsi.PackageBuilder) {
	setEarly(b, "REINSTALL", "ALL", "Installed AND NOT REMOVE AND NOT REINSTALL")
	setEarly(b, "REINSTALLMODE", "amus", "NOT REMOVE")
}

// limitRollback does without rollback where the installed game lies on another drive than Windows. Windows moves the
// files that it removes into Config.Msi at the root of their drive, and there an installer without elevation may not
// set their permissions: each file then raises error 1926. Cancelling would leave no game, so that button is off too.
func limitRollback(db *database) {
	const elsewhere = "PREVIOUSINSTALLDIR AND NOT (PREVIOUSINSTALLDIR ~<< WindowsVolume)"
	db.tables["InstallExecuteSequence"].insert(disableRollback, elsewhere, "1390")

	const conditions, key = "ControlCondition", typeText | typeKey
	db.createTable(conditions, column{"Dialog_", key | 72}, column{"Control_", key | 50}, column{"Action", key | 50}, column{"Condition", key | 255})
	rules := db.tables["_Validation"]
	rules.insert(conditions, "Dialog_", "N", "", "", "Dialog", "1", "Identifier", "", "")
	rules.insert(conditions, "Control_", "N", "", "", "Control", "2", "Identifier", "", "")
	rules.insert(conditions, "Action", "N", "", "", "", "", "Text", "Default;Disable;Enable;Hide;Show", "")
	rules.insert(conditions, "Condition", "N", "", "", "", "", "Condition", "", "")
	db.tables[conditions].insert("ProgressDlg", "Cancel", "Disable", elsewhere)
}

// setEarly sets a property before costing, with and without dialogs.
func setEarly(b gomsi.PackageBuilder, property, value, condition string) {
	b.CustomAction("Set"+property).SetProperty(property, value).
		ScheduleAfter(gomsi.InstallUISequence, "AppSearch", condition).
		ScheduleAfter(gomsi.InstallExecuteSequence, "AppSearch", condition)
}
