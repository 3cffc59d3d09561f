//go:build !linux

package unitdir

import (
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"
)

func newEventSource(log *slog.Logger) (eventSource, error) { return newPortable(log) }

func changedAt(info fs.FileInfo) time.Time { return info.ModTime() }

// excludeReaders cannot tell who has a file open, so every version keeps its content.
func excludeReaders(*os.File) bool { return false }

func setTimes(folder *os.File, name string, at time.Time) error {
	return os.Chtimes(filepath.Join(folder.Name(), name), at, at)
}

// listen binds the socket in place, with the permissions of the umask.
func listen(root *tree) (net.Listener, error) {
	const maxPath = 103 // on macOS
	path := root.abs(root.socket)
	if len(path) > maxPath {
		return nil, fmt.Errorf("%s is longer than a socket's %d bytes: use a shorter directory", path, maxPath)
	}
	if err := root.RemoveAll(root.socket); err != nil {
		return nil, err
	}
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return nil, err
	}
	l.SetUnlinkOnClose(false)
	return l, nil
}

func chmodFolder(root *tree, path string, mode fs.FileMode) error { return root.Chmod(path, mode) }
