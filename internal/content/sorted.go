package content

import "slices"

// Sorted returns files in the order of Sort. It leaves the caller's slice as it
// is, and copies it only if it is out of order.
func Sorted(files []File) []File {
	for i := 1; i < len(files); i++ {
		if files[i-1].Path > files[i].Path {
			files = slices.Clone(files)
			Sort(files)
			break
		}
	}
	return files
}
