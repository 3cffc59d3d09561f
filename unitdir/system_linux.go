package unitdir

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// changedAt returns when a file was last written or renamed. A program cannot set it.
func changedAt(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}

// excludeReaders reports whether nobody else has the file open, and keeps it so until f is closed.
func excludeReaders(f *os.File) bool {
	_, err := unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_WRLCK)
	return err == nil
}

// setTimes sets both times of a folder's entry, and follows no link. It makes one system call where os.Root makes two.
func setTimes(folder *os.File, name string, at time.Time) error {
	t := unix.NsecToTimespec(at.UnixNano())
	if err := unix.UtimesNanoAt(int(folder.Fd()), name, []unix.Timespec{t, t}, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return fmt.Errorf("set the times of %s: %w", name, err)
	}
	return nil
}

// listen binds the socket out of the program's sight and renames it into place.
func listen(root *tree) (net.Listener, error) {
	staged := root.private + "/staged.sock"
	dir, err := root.Open(".")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	if err := root.RemoveAll(staged); err != nil {
		return nil, err
	}
	// The directory's own path may be longer than the 107 bytes of a socket address.
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), staged)})
	if err != nil {
		return nil, err
	}
	l.SetUnlinkOnClose(false)
	if err = root.Chmod(staged, 0o666); err == nil {
		err = root.replace(staged, root.socket)
	}
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// chmodFolder works on the open folder. By name, the program could swap in a
// symlink at the last moment and have its target opened to everyone.
func chmodFolder(root *tree, path string, mode fs.FileMode) error {
	f, err := root.Open(path + "/.")
	if err != nil {
		return err
	}
	return errors.Join(f.Chmod(mode), f.Close())
}
