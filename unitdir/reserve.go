package unitdir

import (
	"errors"
	"slices"
	"strconv"
	"syscall"
)

// The reserve is memory that every unit pays for, so it is small: enough for a
// drain notice, an allocation and a new socket.
const (
	reserveFiles    = 8
	reserveFileSize = 4 << 10
)

func reservePath(root *tree, i int) string { return root.reserve + "/" + strconv.Itoa(i) }

// fillReserve sets aside as much of the reserve as there is room for.
func fillReserve(root *tree) {
	for i := range reserveFiles {
		if info, err := root.Lstat(reservePath(root, i)); err == nil && info.Size() == reserveFileSize {
			continue
		}
		if root.WriteFile(reservePath(root, i), make([]byte, reserveFileSize), 0o600) != nil {
			return
		}
	}
}

// withRoom runs write. If the file system is full, it tries again without the
// program's own files, and then with more and more of the reserve.
func withRoom(root *tree, write func() error) error {
	err := write()
	if errors.Is(err, syscall.ENOSPC) {
		evict(root, root.signals, signalNames)
		if !root.flat { // where the disk and the other files are the user's
			evict(root, root.public, append([]string{signalsName, socketName}, fileNames...))
		}
		err = write()
	}
	for i := 0; i < reserveFiles && errors.Is(err, syscall.ENOSPC); i++ {
		if root.Remove(reservePath(root, i)) == nil {
			err = write()
		}
	}
	return err
}

// evict removes what it can of a folder's entries, except those to keep.
func evict(root *tree, folder string, keep []string) {
	names, _ := list(root, folder)
	for _, name := range names {
		if !slices.Contains(keep, name) {
			_ = root.RemoveAll(folder + "/" + name)
		}
	}
}
