package checkpoint

import "golang.org/x/sys/unix"

// With less room than this, the next checkpoint of a unit with large user data may fail.
const (
	minBytes  = 256 << 10
	minInodes = 16
)

// Fault says why no checkpoint can be written under dir. It returns "" if one can.
func Fault(dir string) string {
	var fs unix.Statfs_t
	switch err := unix.Statfs(dir, &fs); {
	case err != nil:
		return dir + ": " + err.Error()
	case fs.Flags&unix.ST_RDONLY != 0:
		return "the file system of " + dir + " is read-only"
	// A total of zero means that there is no limit.
	case fs.Blocks > 0 && fs.Bfree*uint64(fs.Bsize) < minBytes, fs.Files > 0 && fs.Ffree < minInodes:
		return "the file system of " + dir + " is full"
	}
	return ""
}
