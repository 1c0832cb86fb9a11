// Package fores writes and reads FOnline resource packs, format 2.0.
//
// A pack is a header, the payloads and a catalog. The catalog lists the files,
// sorted by path. A payload is the bytes of one file, stored or as a zlib
// stream, and its extent is where it lies. A patch is a second file that adds
// payloads and replaces the catalog.
//
// Every hash in the format is 64-bit FNV-1a. It detects accidents and does not
// resist forgery.
//
// Packs are treated as untrusted: no size is believed before it is checked, and
// memory grows with the number of files only.
package fores

// Limits on one pack, for both writing and reading. They are far above what a
// game has, and bound the work that a small hostile file can ask for.
const (
	MaxFiles       = 1_000_000
	MaxFileSize    = 16 << 30
	MaxTotalSize   = 64 << 30  // all files, decoded
	MaxCatalogSize = 128 << 20 // decoded: 48 bytes a file, and the paths
)
