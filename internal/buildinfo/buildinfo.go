// Package buildinfo names this build of fopack.
package buildinfo

// Version is recorded in every release. It is a constant of the source,
// so that a release does not depend on how or where fopack was compiled.
const Version = "0.2.0"
