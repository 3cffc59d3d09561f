package unitdir

import (
	"time"

	"golang.org/x/sys/unix"
)

// barsDevices reports whether device nodes under path cannot be opened.
func barsDevices(path string) bool {
	var fs unix.Statfs_t
	return unix.Statfs(path, &fs) == nil && fs.Flags&unix.ST_NODEV != 0
}

// peek reads a regular file in the program's reach, following no symlink and
// waiting for nothing. It would open a device.
func peek(path string) (content []byte, changed time.Time, ok bool) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{
		Flags: unix.O_RDONLY | unix.O_NONBLOCK | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
	if err != nil {
		return nil, changed, false
	}
	defer func() { _ = unix.Close(fd) }()
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return nil, changed, false
	}
	content = make([]byte, maxValue+1)
	size, err := unix.Read(fd, content)
	return content[:max(size, 0)], time.Unix(stat.Ctim.Unix()), err == nil
}
