package msi

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"

	gomsi "go.digitalxero.dev/go-msi"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/postfix"
)

// When a RemoveFile row applies.
const (
	onInstall   = "1"
	onUninstall = "2"
	onBoth      = "3"
)

// userRoot is %LOCALAPPDATA%\<nice name>, where an installed client puts what it
// downloads. It is the install directory too, unless the player chose another.
const userRoot = "UserRoot"

// treeAuthor adds the rows that install and remove a tree of files.
type treeAuthor struct {
	db         *database
	product    Product
	folders    []folder // parents first
	folderIDs  map[folder]string
	components map[string]string // by directory
	aliases    int
}

// folder is a directory below installDir or userRoot.
type folder struct{ root, path string }

func fileKey(index int) string { return "File" + strconv.Itoa(index+1) }

// authorTree adds the files, which are in cabinet order.
func authorTree(db *database, p Product, files []content.File) {
	const vital = "512"
	createRemoveFileTable(db)
	t := &treeAuthor{db: db, product: p, folderIDs: map[folder]string{}, components: map[string]string{}}
	db.tables["Directory"].insert(userRoot, "LocalAppDataFolder", t.fileName(p.NiceName))
	for i, f := range files {
		name := t.fileName(path.Base(f.Path))
		// No file has a version, so none is ever kept for being newer.
		db.tables["File"].insert(fileKey(i), t.component(path.Dir(f.Path)), name,
			strconv.FormatInt(f.Size, 10), "", "", vital, strconv.Itoa(i+1))
		// Wine ignores REINSTALLMODE, and keeps a file of the right size.
		t.remove(t.folderID(folder{installDir, path.Dir(f.Path)}), name, onInstall)
	}
	db.tables["Media"].insert("1", strconv.Itoa(len(files)), "", "#"+cabinetName, "", "")
	t.removeUpdates(files)
	for _, f := range slices.Backward(t.folders) {
		t.remove(t.folderIDs[f], "", onUninstall)
	}
	for _, id := range []string{installDir, userRoot, menuDir} {
		t.remove(id, "", onUninstall)
	}
}

func createRemoveFileTable(db *database) {
	const localizable = 0x0200
	db.createTable("RemoveFile",
		column{"FileKey", typeText | typeKey | 72}, column{"Component_", typeText | 72},
		column{"FileName", typeText | typeNullable | localizable | 255}, column{"DirProperty", typeText | 72},
		column{"InstallMode", typeShort})
	rules := db.tables["_Validation"]
	rules.insert("RemoveFile", "FileKey", "N", "", "", "", "", "Identifier", "", "")
	rules.insert("RemoveFile", "Component_", "N", "", "", "Component", "1", "Identifier", "", "")
	rules.insert("RemoveFile", "FileName", "Y", "", "", "", "", "WildCardFilename", "", "")
	rules.insert("RemoveFile", "DirProperty", "N", "", "", "", "", "Identifier", "", "")
	rules.insert("RemoveFile", "InstallMode", "N", "", "", "", "", "", "1;2;3", "")
}

// remove deletes a file, or with no name the directory if it is empty.
func (t *treeAuthor) remove(directoryID, name, when string) {
	removals := t.db.tables["RemoveFile"]
	removals.insert("Remove"+strconv.Itoa(len(removals.rows)+1), t.component("."), name, directoryID, when)
}

// removeUpdates deletes what the client's updater left, which would otherwise
// be loaded in place of the installed files. It goes by exact names, so that
// nothing of the player's is touched.
func (t *treeAuthor) removeUpdates(files []content.File) {
	var paths []string
	for _, f := range files {
		paths = append(paths, postfix.UpdateFiles(f.Path)...)
	}
	slices.Sort(paths)
	for _, leftover := range slices.Compact(paths) {
		name := t.fileName(path.Base(leftover))
		for _, root := range []string{installDir, userRoot} {
			t.remove(t.folderID(folder{root, path.Dir(leftover)}), name, onBoth)
		}
	}
}

func (t *treeAuthor) folderID(f folder) string {
	if f.path == "." {
		return f.root
	}
	if t.folderIDs[f] == "" {
		parent := t.folderID(folder{f.root, path.Dir(f.path)})
		t.folders = append(t.folders, f)
		t.folderIDs[f] = "Folder" + strconv.Itoa(len(t.folders))
		t.db.tables["Directory"].insert(t.folderIDs[f], parent, t.fileName(path.Base(f.path)))
	}
	return t.folderIDs[f]
}

// component returns the component that holds a directory's files.
func (t *treeAuthor) component(dir string) string {
	if id := t.components[dir]; id != "" {
		return id
	}
	const registryKeyPath, is64Bit, currentUser = 4, 256, "1"
	attributes := registryKeyPath
	if t.product.platform() != gomsi.Platform_Intel {
		attributes |= is64Bit
	}
	id := "ApplicationFiles" + strconv.Itoa(len(t.components))
	t.components[dir] = id
	t.db.tables["Registry"].insert(id, currentUser, `Software\`+t.product.gameKey()+`\Components`, id, "#1", id)
	t.db.tables["Component"].insert(id, unsetGUID, t.folderID(folder{installDir, dir}), strconv.Itoa(attributes), "", id)
	t.db.tables["FeatureComponents"].insert(mainFeature, id)
	return id
}

var shortName = regexp.MustCompile(`^[\w-]{1,8}(\.[\w-]{1,3})?$`)

// fileName puts an alias before a name that is not 8.3, as the tables demand.
func (t *treeAuthor) fileName(name string) string {
	if shortName.MatchString(name) {
		return name
	}
	t.aliases++
	return fmt.Sprintf("F~%06X|%s", t.aliases, name)
}
