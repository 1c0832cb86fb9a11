package cache

// lastChange is empty, because a program can set all of a file's times here.
func lastChange(string) string { return "" }
