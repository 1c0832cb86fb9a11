// This makes Go treat a junction as the link that it is. Otherwise no path through one can be resolved,
// and one that leads out of a directory passes for a part of it.
//go:debug winsymlink=0

package main
