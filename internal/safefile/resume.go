package safefile

import "os"

// OpenToResume opens or creates a file that is meant to outlive an interrupted
// run, such as a partial download. The caller syncs it and moves it into place.
func OpenToResume(path string) (*Writer, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	return &Writer{File: f, writeback: startWriteback(f)}, nil
}
