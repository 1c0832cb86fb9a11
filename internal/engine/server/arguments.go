// Package server says how to start a packaged server so that it only reads its package, and writes to a state directory.
//
// The engine starts some relative paths at its working directory and some at its writable root, and which
// differs between its versions. So both are the state directory, and the package is named by absolute paths.
package server

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
)

const (
	writableRootKey = "Common.UserWritablePath"
	databaseKey     = "Server.DbStorage"
	opLogKey        = "DataBase.OpLogPath"
)

// Arguments returns the command line of a server that runs in stateDir, less the program.
// has reports whether the package holds a file. The two directories are copied into the arguments as they are.
func Arguments(config *fomain.Config, has func(path string) bool, packageDir, stateDir string) []string {
	arguments := []string{"--" + writableRootKey, stateDir}
	for _, dir := range layout.ServerDirectories(config) {
		arguments = append(arguments, "--"+dir.Key, packageDir+"/"+dir.Value)
	}
	for _, setting := range config.Settings {
		if value := withPackagedFiles(setting, has, packageDir); value != setting.Value {
			arguments = append(arguments, "--"+setting.Key, value)
		}
	}
	for _, place := range writtenPlaces(config) {
		if inside := path.Clean("/" + place.path)[1:]; strings.HasPrefix(place.path+"/", "../") {
			arguments = append(arguments, "--"+place.key, place.prefix+path.Clean(inside))
		}
	}
	return arguments
}

var targetFile = regexp.MustCompile(`\$TARGET_FILE\{[^}]*\}`)

// withPackagedFiles makes a setting that names files of the package find them from any directory.
func withPackagedFiles(setting fomain.Setting, has func(string) bool, packageDir string) string {
	locate := func(typed string) string {
		if name := slashPath(typed); has(name) {
			return packageDir + "/" + name
		}
		return typed
	}
	if setting.Key == "ServerNetwork.WssPrivateKey" || setting.Key == "ServerNetwork.WssCertificate" {
		setting.Value = locate(setting.Value)
	}
	return targetFile.ReplaceAllStringFunc(setting.Value, func(reference string) string {
		start, name, _ := strings.Cut(strings.TrimSuffix(reference, "}"), "{")
		return start + "{" + locate(name) + "}"
	})
}

func slashPath(typed string) string { return path.Clean(strings.ReplaceAll(typed, `\`, "/")) }

// place is a path that a server writes to. Its setting's value is the prefix and the path.
type place struct{ key, prefix, path string }

// writtenPlaces leaves out a value with a reference, which is not known before the start.
func writtenPlaces(config *fomain.Config) (places []place) {
	if words := strings.Fields(config.Get(databaseKey)); len(words) == 2 && (words[0] == "JSON" || words[0] == "DbSQLite") {
		places = append(places, place{databaseKey, words[0] + " ", slashPath(words[1])})
	}
	for _, key := range []string{opLogKey, "Common.CachePath", "Baking.CacheResources"} {
		if value := config.Get(key); value != "" {
			places = append(places, place{key, "", slashPath(value)})
		}
	}
	return slices.DeleteFunc(places, func(p place) bool { return strings.Contains(p.path, "$TARGET_") })
}

// WrittenOutside returns the settings that make a server write to an absolute path outside stateDir, each with that path.
func WrittenOutside(config *fomain.Config, stateDir string) (settings []fomain.Setting) {
	for _, place := range writtenPlaces(config) {
		unused := place.key == opLogKey && !config.Bool("DataBase.OpLogEnabled")
		if !unused && path.IsAbs(place.path) && !strings.HasPrefix(place.path+"/", stateDir+"/") {
			settings = append(settings, fomain.Setting{Key: place.key, Value: place.path})
		}
	}
	return settings
}
