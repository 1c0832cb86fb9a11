// Package signing makes and checks the signatures of a release, offline.
//
// A release key ([Key]) signs release.json and its provenance into Sigstore bundles, and a
// [Trust] checks them. A [CodeSigner] puts an Authenticode signature into a Windows program
// or installer, and [ReadCodeSignature] checks one.
//
// Timestamp servers, key services and keyless signing are in the subpackage remote.
package signing
