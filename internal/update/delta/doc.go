// Package delta makes and applies .fodelta files: the smallest update that takes
// one client package to the next.
//
// A client is a list of units, its packs and the native files that the updater
// replaces. A delta is a signed header, with the SHA-256 of every unit before and
// after, and a body with one section for each unit that changes. All digests and
// differences are of decoded content, so the way a player's packs are laid out
// or compressed does not matter. docs/delta-format.md specifies the format.
package delta
