package msi

import (
	"cmp"
	"strconv"
	"strings"

	gomsi "go.digitalxero.dev/go-msi"
)

// The size and the button row of go-msi's stock dialogs, which ours match.
const (
	dialogWidth  = 370
	dialogHeight = 270
	buttonRow    = 243
)

// bold starts a heading. Headings leave out the game's name, since braces in it would undo the style.
const bold = `{\DlgFontBold}`

// authorDialogs adds the first dialog of an install and of a reinstall to
// go-msi's progress, exit, error and files-in-use dialogs. Both come after
// CostFinalize, as a path control needs resolved directories.
func authorDialogs(b gomsi.PackageBuilder, p Product) {
	// In a label, a single & would mark a shortcut key.
	b.WithMinimalUI().WithProperty("GameLabel", strings.ReplaceAll(p.name(), "&", "&&"))

	install := newDialog(b, "InstallDlg", "Install", "Ready to install",
		"Setup will install [GameLabel] [ProductVersion] for your Windows account only.")
	install.ScheduleInUI(1230, "NOT Installed")
	install.text("FolderLabel", 90, 12, "Install in this folder:")
	install.path("Folder", gomsi.ControlPathEdit, 15, 105, 276, 18).TabNext("Browse")
	install.button("Browse", "B&rowse...", 299, 105).TabNext("Install").
		OnEvent("SetTargetPath", installDir, "1").OnEvent("SpawnDialog", "BrowseDlg", "1")
	install.button("Install", "&Install", 236, buttonRow).TabNext("Cancel").
		OnEvent("SetTargetPath", installDir, "1").OnEvent("EndDialog", "Return", "1")
	install.button("Cancel", "Cancel", 299, buttonRow).TabNext("Folder").OnEvent("EndDialog", "Exit", "1")

	browse := newDialog(b, "BrowseDlg", "OK", "Choose a folder", "The game's files go directly into the folder that you choose.")
	b.UIText("NewFolder", "Folder|New folder") // the name that the button gives
	browse.path("Drives", gomsi.ControlDirectoryCombo, 15, 62, 214, 80).TabNext("Up").
		WithAttributes(gomsi.ControlVisible, gomsi.ControlEnabled, localAndNetworkDrives).
		Subscribe("IgnoreChange", "IgnoreChange") // follows the open folder, not the highlighted one
	browse.button("Up", "&Up", 236, 61).TabNext("New").OnEvent("DirectoryListUp", "0", "1")
	browse.button("New", "&New folder", 299, 61).TabNext("Folders").OnEvent("DirectoryListNew", "0", "1")
	browse.path("Folders", gomsi.ControlDirectoryList, 15, 85, 340, 115).TabNext("Folder")
	browse.path("Folder", gomsi.ControlPathEdit, 15, 207, 340, 18).TabNext("OK")
	browse.button("OK", "OK", 236, buttonRow).TabNext("Cancel").
		OnEvent("SetTargetPath", installDir, "1").OnEvent("EndDialog", "Return", "1")
	browse.button("Cancel", "Cancel", 299, buttonRow).TabNext("Drives").
		OnEvent("Reset", "0", "1").OnEvent("EndDialog", "Return", "1")

	again := newDialog(b, "ReinstallDlg", "Reinstall", "Already installed",
		"Reinstalling [GameLabel] [ProductVersion] restores the game's files and keeps your own.")
	again.ScheduleInUI(1240, "Installed AND NOT REMOVE")
	again.button("Reinstall", "&Reinstall", 236, buttonRow).TabNext("Cancel").OnEvent("EndDialog", "Return", "1")
	again.button("Cancel", "Cancel", 299, buttonRow).TabNext("Reinstall").OnEvent("EndDialog", "Exit", "1")
}

// localAndNetworkDrives has a drive list show removable, fixed and remote volumes.
const localAndNetworkDrives gomsi.ControlAttr = 0x70000

type dialog struct{ gomsi.DialogBuilder }

// newDialog starts at its main button: msiexec rejects a first control outside the tab loop.
func newDialog(b gomsi.PackageBuilder, id, mainButton, heading, explanation string) dialog {
	d := dialog{b.Dialog(id).WithTitle("[ProductName] Setup").WithSize(dialogWidth, dialogHeight).WithPosition(50, 50).
		WithAttributes(gomsi.DialogVisible, gomsi.DialogModal, gomsi.DialogMinimize).
		WithFirstControl(mainButton).WithDefaultControl(mainButton).WithCancelControl("Cancel")}
	d.text("Title", 15, 20, bold+heading)
	d.text("Description", 36, 24, explanation)
	d.Control("Rule", gomsi.ControlLine).At(0, buttonRow-9).Size(dialogWidth, 0).WithAttributes(gomsi.ControlVisible)
	return d
}

func (d dialog) text(id string, y, height int16, text string) {
	d.Control(id, gomsi.ControlText).At(15, y).Size(dialogWidth-30, height).WithText(text)
}

func (d dialog) button(id, caption string, x, y int16) gomsi.ControlBuilder {
	return d.Control(id, gomsi.ControlPushButton).At(x, y).Size(56, 17).WithText(caption).
		WithAttributes(gomsi.ControlVisible, gomsi.ControlEnabled)
}

// path adds a control that shows or changes the install directory.
func (d dialog) path(id string, kind gomsi.ControlType, x, y, width, height int16) gomsi.ControlBuilder {
	return d.Control(id, kind).At(x, y).Size(width, height).WithProperty(installDir).
		WithAttributes(gomsi.ControlVisible, gomsi.ControlEnabled)
}

// adaptStockDialogs drops go-msi's licence page, words its other dialogs so that
// they suit a removal too, and lets the Tab key reach their buttons.
func adaptStockDialogs(db *database) {
	for _, name := range []string{"Dialog", "Control", "ControlEvent", "InstallUISequence"} {
		db.tables[name].remove("WelcomeDlg")
	}
	// Without KeepModeless the question would close the progress dialog for good.
	db.tables["Dialog"].set("FilesInUse", "Attributes", strconv.Itoa(int(gomsi.DialogVisible|gomsi.DialogModal|gomsi.DialogKeepModeless)))
	tabStops := map[string]string{
		"CancelDlg.No": "Yes", "CancelDlg.Yes": "No",
		"FilesInUse.Retry": "Exit", "FilesInUse.Exit": "Ignore", "FilesInUse.Ignore": "Retry",
	}
	texts := map[string]string{
		"ProgressDlg.Title":      bold + "Please wait",
		"ExitDialog.Title":       bold + "Done",
		"ExitDialog.Description": "Setup of [GameLabel] has finished.",
		"UserExit.Title":         bold + "Cancelled",
		"UserExit.Description":   "Setup of [GameLabel] was cancelled.",
		"FatalError.Title":       bold + "Setup failed",
		"FatalError.Description": "Setup of [GameLabel] stopped because of an error.",
	}
	const dialogID, controlID, kind, attributes, text, next = 0, 1, 2, 7, 9, 10
	for _, control := range db.tables["Control"].rows {
		id := control[dialogID] + "." + control[controlID]
		control[text], control[next] = cmp.Or(texts[id], control[text]), cmp.Or(tabStops[id], control[next])
		if control[kind] == string(gomsi.ControlText) { // Wine greys out a label that is not enabled
			control[attributes] = strconv.Itoa(int(gomsi.ControlVisible | gomsi.ControlEnabled))
		}
	}
}
