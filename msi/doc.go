// Package msi writes and reads the per-user Windows installer of a game client.
//
// An installer is a compound file that holds a small relational database and a
// cabinet with the files. go-msi authors the database: its schema, sequences,
// upgrade rules and dialogs. This package adds the rows that describe the file
// tree, derives the GUIDs from the contents, and writes the cabinet, which
// stores packs as they are and deflates the rest on every core.
//
// go-msi's only way out is a finished installer, and its tables and dialogs are
// private. So it writes one without files, which is read back and completed.
// Authoring those tables here would mean keeping a copy of go-msi.
//
// [Open] takes untrusted input and uses none of go-msi's code.
package msi
