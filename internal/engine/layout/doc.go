// Package layout holds everything that differs between the engine's classic and current layouts.
//
// The differences arrived in four separate engine versions, so each is detected by itself.
// Other packages ask a Layout or a Bake for files, configs and directories, and never which layout it is.
package layout
